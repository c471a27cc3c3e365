"""Writing FFCV's file can neither hang a run nor end it."""

import shutil
import sys

import pytest
from PIL import Image

import headrace as hr
from headrace._suites.loader.contenders import CONTENDERS
from headrace._suites.loader.data import beton
from headrace._suites.loader.data.dataset import JPEG, Dataset
from headrace._suites.loader.data.screening import Picture
from headrace._suites.loader.data.staging import stage

PICTURES = [Picture(None, JPEG, "RGB", pixels=10_000, shorter_side=100)]


@pytest.fixture
def dataset(photos, tmp_path):
    return Dataset(shutil.copytree(photos, tmp_path / "samples"), (JPEG,))


@pytest.fixture
def writer(tmp_path, monkeypatch):
    """Puts a shell script in the place of FFCV's interpreter."""

    def use(script):
        path = tmp_path / "python"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setenv("HEADRACE_PYTHON_FFCV", str(path))

    return use


def test_a_stuck_writer_is_ended(dataset, writer, monkeypatch):
    writer("sleep 600 & wait")
    monkeypatch.setattr(beton, "_SILENT_SECONDS", 0.1)
    with pytest.raises(beton.BetonError, match="stuck"):
        beton.write_betons([dataset], PICTURES, lambda text: None)


def test_a_failed_writer_costs_only_ffcv_its_row(photos, writer):
    writer(f"""case $2 in
        -c) ;;  # Nothing is missing.
        *beton_writer.py) echo "OSError: the disk is full" >&2; exit 1;;
        *) exec {sys.executable} "$@";;
    esac""")
    axes = {"data": photos, "samples": 4, "image_size": 64, "library": ["pillow", "ffcv"]}
    run = hr.run("loader", axes, quick=True)
    assert run.cases[0].outcome.status == "ok"
    assert run.cases[1].outcome.reason == "could not write its .beton: OSError: the disk is full"


def test_a_picture_that_would_abort_it_is_named(tmp_path, photo_files, writer):
    writer("exit 1")
    (tmp_path / "data").mkdir()
    shutil.copy(photo_files[1], tmp_path / "data")
    Image.new("RGB", (1, 1)).save(tmp_path / "data" / "dot.jpg")
    run = hr.Preparation([], tmp_path, True, lambda _: None)
    staged, _ = stage(run, tmp_path / "data", 2, {"ffcv": CONTENDERS["ffcv"]})
    assert staged.no_beton == "would abort on dot.jpg, which has a side of one pixel"


@pytest.mark.may_skip
def test_the_real_writer_fails_on_a_truncated_jpeg_and_does_not_wait_for_it(dataset):
    if missing := CONTENDERS["ffcv"].missing():
        pytest.skip(missing)
    file = next(dataset.folder.glob("*/*"))
    file.write_bytes(file.read_bytes()[:9000])
    with pytest.raises(beton.BetonError, match="truncated"):
        beton.write_betons([dataset], PICTURES, lambda text: None)
