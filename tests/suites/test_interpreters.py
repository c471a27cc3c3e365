"""A contender in an interpreter of its own."""

import venv
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from headrace._suites.installed import missing
from headrace._suites.loader.contenders import CONTENDERS


@pytest.fixture
def python(tmp_path):
    """An environment with nothing installed."""
    venv.create(tmp_path / "own", symlinks=True)
    return tmp_path / "own" / "bin" / "python"


def packages_of(python):
    return next(python.parents[1].glob("lib/*/site-packages"))


@pytest.fixture
def starts(python, tmp_path):
    """Lets `python` see our libraries, though not Headrace, and gives the file that logs its starts."""
    log = tmp_path / "starts"
    logging = f"import sys; print(*sys.orig_argv, file=open({str(log)!r}, 'a'), flush=True)"
    (packages_of(python) / "log.pth").write_text(f"{logging}\n")
    for path in Path(np.__file__).parents[1].iterdir():
        if "headrace" not in path.name:
            (packages_of(python) / path.name).symlink_to(path)
    return log


@pytest.mark.parametrize(
    ("suite", "library", "axes"),
    [
        ("loader", "pillow", {"samples": 4, "image_size": 64}),
        ("transforms", "pillow", {"transform": "AutoAugment", "image_size": 32}),
    ],
)
def test_its_trials_run_there(suite, library, axes, python, starts, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv(f"HEADRACE_PYTHON_{library.upper()}", str(python))
    (case,) = hr.run(suite, axes | {"library": library}, quick=True).cases
    assert case.outcome.status == "ok", case.outcome
    assert "boot.py" in starts.read_text()


def test_whether_it_is_installed_is_judged_there(python, monkeypatch):
    (packages_of(python) / "only_there.py").touch()
    monkeypatch.setenv("HEADRACE_PYTHON_PYTORCH_NAIVE", str(python))
    assert missing(["only_there", "pytest", "absent.part"], "rivals", "pytorch-naive") == (
        f"needs pytest and absent.part and numpy and PIL in {python}, "
        "which HEADRACE_PYTHON_PYTORCH_NAIVE names"
    )
    assert missing(["pytest"], "rivals", "pytorch") is None


@pytest.mark.parametrize("name", ["no/such/python", "false"])
def test_an_interpreter_that_does_not_run_is_the_reason_to_skip(name, monkeypatch):
    monkeypatch.setenv("HEADRACE_PYTHON_PILLOW", name)
    reason = f"HEADRACE_PYTHON_PILLOW names {name}, which does not run as Python 3.11 or newer"
    assert CONTENDERS["pillow"].missing() == reason


def test_a_missing_ffcv_names_its_install_command(python, monkeypatch):
    remedy = "in a checkout of Headrace, run `make ffcv` and set HEADRACE_PYTHON_FFCV=build/ffcv/bin/python"
    monkeypatch.delenv("HEADRACE_PYTHON_FFCV", raising=False)
    assert CONTENDERS["ffcv"].missing() in (None, f"needs ffcv: {remedy}")
    monkeypatch.setenv("HEADRACE_PYTHON_FFCV", str(python))
    assert CONTENDERS["ffcv"].missing().endswith(remedy)
