"""`--mine`: the user's own loader in the race."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace._cli import main
from headrace._suites.loader import Dataset, LoaderConfig
from headrace._suites.loader.mine.arguments import Signature
from headrace._suites.loader.mine.batches import as_list, contents_of
from headrace._suites.loader.mine.source import Source

SMALL = {"samples": 20, "batch_size": 8, "image_size": 64, "workers": 1, "recipe": "eval"}
STEPS = """
from headrace import transforms as T

def steps(size, *more):
    return [T.Resize(round(size * 256 / 224)), T.CenterCrop(size), *more, T.ToTensor(), T.ImageNetNormalize()]
"""
LOADERS = """
import itertools
import numpy as np
import headrace as hr
from sibling import T, steps

def faithful(root, bs, num_workers, img_size, unknown=3):
    fields = {"index": "index", "pixel_values": "image", "labels": "label"}
    return hr.Loader(root, steps(img_size), batch_size=bs, shuffle=False, workers=num_workers, fields=fields)

def flipped(data, batch_size, size):
    yield from hr.Loader(data, steps(size, T.RandomVerticalFlip(1)), batch_size=batch_size, drop_last=True)

def endless():
    return itertools.repeat([np.zeros((5, 3, 8, 8), np.uint8)])

def forgetful(workers):
    pass
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEADRACE_RUNS", str(tmp_path / "runs"))
    (tmp_path / "project").mkdir()
    (tmp_path / "project/sibling.py").write_text(STEPS)
    (tmp_path / "project/loaders.py").write_text(LOADERS)
    return tmp_path / "project"


def test_they_race_beside_the_others_and_each_says_how_its_work_differs(folder, photos):
    mine = [f"project/loaders.py:{name}" for name in ("faithful", "flipped", "endless", "forgetful")]
    run = hr.run("loader", SMALL | {"data": photos, "library": "pillow", "mine": mine}, quick=True)
    assert [(c.knobs["library"], c.knobs["mine"]) for c in run.cases] == [
        ("pillow", None),
        *(("mine", each) for each in mine),
    ]
    pillow, faithful, flipped, endless, forgetful = run.cases
    assert [case.outcome.status for case in run.cases] == ["ok"] * 4 + ["failed"]
    assert (faithful.caveats, faithful.notes) == ([], [])
    assert faithful.metrics()["pixel_error"].value < 0.5
    assert [(t.name, t.unit) for t in faithful.timings()] == [(t.name, t.unit) for t in pillow.timings()]
    assert [case.metrics()["epoch_images"].value for case in (faithful, flipped, endless)] == [20, 16, 45]

    [caveat] = flipped.caveats
    assert caveat.startswith("does different work: an epoch has 16 images, not 20; ")
    assert "are not the centre of their label's picture" in caveat
    assert "takes no workers, so --workers sets only its cores" in flipped.notes
    assert (flipped.ran_with, endless.ran_with["batch_size"]) == ({"workers": None}, 5)
    assert "an epoch has 16 images" in flipped.facts["different_work"]["how"]
    assert endless.caveats == [
        "its batches hold 5, whatever --batch-size says",
        "does different work: it takes no data folder, so it reads other images than the race's; "
        "its epochs have over 40 images, not 20, and were timed in parts; "
        "its images are 3×8×8, not 3×64×64; it delivers uint8, not float32",
    ]
    assert "returned None; return a loader" in forgetful.outcome.reason


SPAWNING = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
import numpy as np
from .sizes import SIDE

class Blanks:
    def __getitem__(self, index):
        return np.zeros((4, 3, SIDE, SIDE), np.float32)

def make():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        raise Exception(pool.submit(Blanks().__getitem__, 0).result().shape)  # Spares the other pairs.
"""


def test_under_ab_each_side_runs_its_own_package_whose_classes_reach_spawned_workers(folder, photos):
    for side, size in (("old", 64), ("new", 32)):
        package = folder / side / "package"
        package.mkdir(parents=True)
        for name, text in {"__init__": "", "sizes": f"SIDE = {size}", "data": SPAWNING}.items():
            (package / f"{name}.py").write_text(text)
    flags = [f"--{name}={value}" for name, value in (SMALL | {"data": photos, "library": "mine"}).items()]
    command = ["ab", "loader", "--old=old", "--new=new", "--mine=package/data.py:make", *flags]
    command += ["--quick", "-o", "sides"]
    done = subprocess.run([sys.executable, "-m", "headrace", *command], cwd=folder, capture_output=True)
    assert (folder / "sides/new.json").exists(), done.stderr
    [old], [new] = (hr.load(folder / f"sides/{side}.json").cases for side in ("old", "new"))
    assert "Exception: (4, 3, 64, 64)" in old.outcome.reason
    assert "Exception: (4, 3, 32, 32)" in new.outcome.reason


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--mine=project/loaders.py:faithfull", "has no function faithfull; did you mean faithful?"),
        ("--library=mine", "--library mine needs --mine FILE.py:FUNCTION"),
    ],
)
def test_a_mistake_gets_one_line_and_runs_nothing(folder, capsys, flag, message):
    assert main(["run", "loader", flag]) == 2
    output, [line] = (printed := capsys.readouterr()).out, printed.err.splitlines()
    assert (output, message in line) == ("", True)


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("case.py", "", "expected FILE.py:FUNCTION"),
        ("absent.py:f", "", "absent.py: no such file"),
        ("case.py:f", "def f(config): ...", "no value for the parameter 'config' of f; give it a default"),
        ("case.py:f", "f = []", "f is a list, not a function"),
        ("case.py:f", "async def f(): ...", "f is async"),
        ("case.py:f", "def f(:", "cannot be imported: SyntaxError"),
        ("case.py:f", "\nimport absent", "line 2 raises ModuleNotFoundError"),
        ("case.py:f", "raise SystemExit(2)", "exits when it is imported"),
        ("random.py:f", "", "under the name random; rename it"),
    ],
)
def test_what_cannot_be_called_is_refused_with_the_cause(folder, text, code, message):
    for name in ("case.py", "random.py"):
        Path(name).write_text(code)
    with pytest.raises(ValueError, match=message):
        Source.parse(text).check()


def test_a_run_depends_on_the_file_and_its_siblings_and_forgets_their_modules(folder):
    assert set(Source.parse("project/loaders.py::faithful").check()) == set(map(str, folder.glob("*.py")))
    assert not {"loaders", "sibling"} & sys.modules.keys()


def test_a_function_gets_the_values_that_it_names(photos):
    def make(folder: Path, unknown=7, paths=(), /, *others, targets, shuffle, root="elsewhere", **more):
        return folder, unknown, len(paths), set(targets), shuffle, root, others, more

    given = Signature(make, "make").call(LoaderConfig(Dataset(photos, ()), "eval", 64, 8, 1))
    assert given == (photos, 7, 14, {0, 1, 2}, False, str(photos), (), {})


@dataclass
class Fields:
    masks: np.ndarray
    pixels: np.ndarray


IMAGES, LABELS = np.zeros((2, 3, 8, 8)), np.array([5, 6])


@pytest.mark.parametrize(
    ("batch", "shapes", "labels"),
    [
        (IMAGES, [(3, 8, 8)], None),
        ((LABELS, IMAGES), [(3, 8, 8)], [5, 6]),
        ({"names": ["a", "b"], "id": LABELS * 2, "x": {"rgb": IMAGES}, "y": [5, 6]}, [(3, 8, 8)], [5, 6]),
        ([[IMAGES, IMAGES[..., :4, :4]], LABELS], [(3, 8, 8), (3, 4, 4)], [5, 6]),
        (Fields(IMAGES[:, :1], IMAGES), [(3, 8, 8)], None),
        ((tuple(IMAGES), ({"boxes": np.zeros((7, 4))},) * 2), [], None),
        ([(Image.new("RGB", (4, 4)), 1)] * 2, [], None),
        (IMAGES[:, 0], [(8, 8)], None),
    ],
)
def test_images_are_counted_in_any_structure(batch, shapes, labels):
    found = contents_of(batch)
    assert (found.images, list(found.form.shapes)) == (2, shapes)
    assert (None if found.labels is None else as_list(found.labels)) == labels


def test_a_batch_without_images_is_not_counted():
    with pytest.raises(TypeError, match=r"no images, but an array of shape \(2,\)"):
        contents_of({"tokens": LABELS})
