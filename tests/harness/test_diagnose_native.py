"""When `diagnose` advises `hr.DataLoader`."""

import time

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import transforms as T
from headrace._harness.diagnosis.advice import interpret
from headrace._harness.diagnosis.loops import Lap, Loops
from headrace._harness.diagnosis.native import native_advice

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
DataLoader, theirs = torch.utils.data.DataLoader, torchvision.transforms
RECIPE = theirs.Compose([theirs.Resize(64), theirs.ToTensor()])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("photos") / "class" / "noise.jpg"
    path.parent.mkdir()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8)).save(path)
    return path


class Own:
    def __init__(self, load, transform=RECIPE):
        self.load, self.transform = load, transform

    def __len__(self):
        return 100

    def __getitem__(self, index):
        return self.transform(self.load())


def test_an_image_folder_needs_one_line(file):
    folder = torchvision.datasets.ImageFolder(file.parents[1], RECIPE)
    loader = DataLoader(torch.utils.data.Subset(folder, [0] * 100))
    advice = hr.diagnose(loader, lambda _: None, seconds=0.01).advice
    assert advice.endswith("use it in place of DataLoader, with the same arguments.")
    assert "hr.tune(loader)" in advice
    assert native_advice(hr.DataLoader(folder)) is None


def test_ones_own_dataset_is_told_just_what_it_lacks(file):
    with_pillow = Own(lambda: Image.open(file).convert("RGB"))
    advice = native_advice(DataLoader(with_pillow))
    assert all(name in advice for name in ("hr.DataLoader", "hr.open_image", "T.convert"))
    advice = native_advice(hr.DataLoader(with_pillow))
    assert "loader.explain()" in advice
    assert "hr.DataLoader" not in advice
    changed = Own(lambda: hr.open_image(file), T.convert(RECIPE))
    assert native_advice(DataLoader(changed)).endswith("with the same arguments.")
    assert native_advice(hr.DataLoader(changed)) is None


def test_it_is_not_advised_where_the_time_goes_elsewhere(file):
    def small_but_slow():
        time.sleep(0.1)
        return Image.new("RGB", (64, 64))

    decoded = Image.open(file).convert("RGB")
    for dataset in (Own(small_but_slow), Own(lambda: decoded), Own(lambda: 1 / 0), range(100)):
        assert native_advice(DataLoader(dataset)) is None


@pytest.mark.parametrize(
    ("lap", "advised"),
    [(Lap(1, 0, 1), True), (Lap(0, 0, 2), True), (Lap(0.1, 0, 1), False), (Lap(1, 1, 1), False)],
)
def test_it_is_advised_only_if_the_loop_loses_time_within_an_epoch(lap, advised):
    found = interpret(Loops(lap, 1.0, 1.0, 16, 48), synced=False, native_advice=lambda: "Change it.")
    assert ("Change it." in found.advice) == advised
