"""Every contender, with its real library, through the real harness."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

import headrace as hr
from headrace._suites.loader.contenders import CONTENDERS

ON_CPU = [  # See also tests/gpu.
    name if contender.extra else pytest.param(name, marks=pytest.mark.may_skip)
    for name, contender in CONTENDERS.items()
    if not contender.needs_gpu
]
SMALL = {"samples": 20, "batch_size": 8, "image_size": 96, "workers": 2}
# In levels of 255: Pillow's own pixels, another rounding, and the shortcuts of TurboLoader and FFCV.
MOST_ERROR = {"pytorch-naive": 0, "pytorch": 0, "turboloader": 10, "ffcv": 10}


@pytest.fixture(params=ON_CPU)
def library(request):
    if missing := CONTENDERS[request.param].missing():
        pytest.skip(f"could not import {request.param}: {missing}")
    return request.param


@pytest.fixture(scope="module")
def mixed(photo_files, tmp_path_factory):
    """Plain JPEGs, and a picture in each further format that all contenders but TurboLoader read."""
    folder = tmp_path_factory.mktemp("mixed")
    variants = {
        "rgb.png": "RGB",
        "palette.png": "P",
        "alpha.png": "RGBA",
        "a.webp": "RGB",
        "cmyk.jpg": "CMYK",
    }
    for file, (name, mode) in zip(photo_files[1:], variants.items(), strict=False):
        Image.open(file).convert(mode).save(folder / name)
    sideways = Image.Exif()
    sideways[0x0112] = 6  # Which ImageFolder ignores, and DALI by default does not.
    Image.open(photo_files[6]).save(folder / "sideways.jpg", exif=sideways, progressive=True)
    for file in (photo_files[0], *photo_files[7:11]):
        shutil.copy(file, folder)
    return folder


def only_case(library, recipe, data, **more):
    axes = SMALL | {"library": library, "recipe": recipe, "data": data, **more}
    (case,) = hr.run("loader", axes, quick=True).cases
    return case


def test_it_trains_on_crops_of_the_right_pictures_and_meets_the_simulated_latency(library, photos):
    # Far more samples than a queue holds, or a contender could keep them open from one epoch to the next.
    case = only_case(library, "train", photos, simulated_latency_ms=0.1, samples=100)
    assert case.outcome.status == "ok", case.outcome
    assert bool(case.unranked) == (library in ("turboloader", "ffcv", "headrace-pixel-cache"))
    assert [timing.name for timing in case.timings()] == ["later epochs", "first epoch"]
    assert {timing.unit for timing in case.timings()} == {"images/s"}
    metrics = case.metrics()
    assert metrics["pixel_error"].value <= MOST_ERROR.get(library, 0.5)
    assert 0 < metrics["first_batch"].value < case.trials[0].duration
    assert any("different work" in caveat for caveat in case.caveats) == (library in ("turboloader", "ffcv"))


@pytest.mark.parametrize("library", [name for name in ON_CPU if name != "turboloader"], indirect=True)
def test_it_evaluates_the_reference_pictures_in_every_usual_format(library, mixed):
    case = only_case(library, "eval", mixed)
    assert case.outcome.status == "ok", case.outcome
    assert case.metrics()["pixel_error"].value <= MOST_ERROR.get(library, 0.5)


@pytest.mark.parametrize("library", ["headrace", "pytorch", "dali", "tensorflow"], indirect=True)
def test_it_applies_autoaugment_or_says_that_it_cannot(library, photos):
    case = only_case(library, "autoaugment", photos)
    if library == "tensorflow":
        assert (case.outcome.status, case.outcome.reason) == ("skipped", "has no autoaugment recipe")
    else:
        assert case.outcome.status == "ok", case.outcome
        assert any("not checked" in caveat for caveat in case.caveats) == (library == "dali")


@pytest.mark.parametrize("library", ["turboloader"], indirect=True)
def test_what_it_cannot_do_is_skipped_with_the_reason(library, mixed):
    run = hr.run("loader", {"library": library, "recipe": ["train", "eval"], "data": mixed}, quick=True)
    assert [(case.outcome.status, case.outcome.reason) for case in run.cases] == [
        ("skipped", "cannot read some of this data: CMYK JPEG, PNG, WEBP"),
        ("skipped", "has no eval recipe"),
    ]


DRAW_CROPS = """
import json, sys
from pathlib import Path
import numpy as np
from headrace._suites.loader import CONTENDERS, Dataset, LoaderConfig
from headrace._suites.loader.recipes import OFFSET, SCALE

feed = CONTENDERS[sys.argv[1]].load()(LoaderConfig(Dataset(Path(sys.argv[2]), ("JPEG",)), "train", 32, 50, 1))
spans = []
for epoch in range(6):
    for images, _ in feed.epoch(epoch):
        images = np.asarray(images) if feed.channels_last else np.asarray(images).transpose(0, 2, 3, 1)
        levels = (images - OFFSET) / SCALE
        spans += ((levels[:, -1, -1, :2] - levels[:, 0, 0, :2]) / 255 * 32 / 31).tolist()
feed.close()
print(json.dumps(spans))
"""


# The others draw their crops with torchvision itself.
@pytest.mark.parametrize(
    "library", ["headrace", "pillow", "tensorflow", "dali", "spdl", "turboloader"], indirect=True
)
def test_its_crops_are_as_large_as_torchvisions_and_half_are_flipped(library, tmp_path):
    # Smaller crops would be less work. Red runs across this picture and green down, so corners give the box.
    down = Image.linear_gradient("L")
    picture = Image.merge("RGB", [down.transpose(Image.Transpose.TRANSPOSE), down, down]).resize((200, 150))
    (tmp_path / "ramps" / "0").mkdir(parents=True)
    for number in range(100):
        picture.save(tmp_path / "ramps" / "0" / f"{number:03d}.jpg", quality=98, subsampling=0)
    subprocess.run(["tar", "--format=ustar", "-cf", "../ramps.tar", "0"], cwd=tmp_path / "ramps", check=True)
    command = [sys.executable, "-c", DRAW_CROPS, library, str(tmp_path / "ramps")]
    env = {**os.environ, **CONTENDERS[library].env}
    spans = json.loads(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout)
    assert len(spans) == 600
    # torchvision's mean area on a 4:3 picture is 0.43; the bounds are four standard errors.
    assert sum(abs(across * down) for across, down in spans) / 600 == pytest.approx(0.43, abs=0.04)
    assert sum(across < 0 for across, _ in spans) / 600 == pytest.approx(0.5, abs=0.08)


DEFINE_MIXED = """
import sys
from pathlib import Path
from nvidia.dali import Pipeline
from headrace._suites.loader import CONTENDERS, Dataset, LoaderConfig

def describe(pipeline):
    pipeline._build_graph()
    print(*(output.device for output in pipeline._graph_outputs))

Pipeline.build = describe  # Only building needs the GPU.
for recipe in CONTENDERS["dali-mixed"].recipes:
    CONTENDERS["dali-mixed"].load()(LoaderConfig(Dataset(Path(sys.argv[1]), ("JPEG",)), recipe, 32, 4, 1))
"""


@pytest.mark.parametrize("library", ["dali"], indirect=True)
def test_dali_takes_the_mixed_graphs_and_leaves_their_images_on_the_gpu(library, photos):
    printed = subprocess.check_output([sys.executable, "-c", DEFINE_MIXED, photos], text=True)
    assert printed.splitlines() == ["gpu cpu"] * 3


def test_a_missing_library_names_its_install_command(monkeypatch):
    monkeypatch.setattr("headrace._suites.installed.find_spec", lambda module: None)
    assert CONTENDERS["dali"].missing() == (
        "needs nvidia.dali: run `pip install nvidia-dali-cuda120`, or `make rivals` in a checkout"
    )


def test_the_suite_itself_imports_nothing_that_would_count_against_a_contender():
    code = "import sys, headrace._suites.loader; print(*{name.partition('.')[0] for name in sys.modules})"
    imported = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert not {"numpy", "PIL", "torch", "tensorflow", "nvidia", "spdl", "turboloader"} & set(
        imported.split()
    )
