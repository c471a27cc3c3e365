"""The scripts in benchmarks/, which take the published figures, run on small inputs."""

import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import headrace as hr

SCRIPTS = Path(__file__).parents[2] / "benchmarks"


def statuses(script, **axes):
    return [row["status"] for row in hr.run(SCRIPTS / script, axes, quick=True).rows()]


def test_calibration():
    assert statuses("calibration.py") == ["ok"] * 3


def test_loader_memory(tmp_path):
    Image.radial_gradient("L").convert("RGB").save(tmp_path / "1.jpg")
    assert statuses("loader_memory.py", data=str(tmp_path)) == ["ok"] * 2


def test_raw_members():
    assert statuses("raw_members.py", members=40) == ["ok"] * 2


def test_loader_scale():
    printed = subprocess.check_output(
        [sys.executable, SCRIPTS / "loader_scale.py", "tar", "10000"], text=True
    )
    assert printed.startswith("10,000 samples: first batch")


def test_table_speed():
    pytest.importorskip("pyarrow")
    small = {"shape": "mixed", "groups": 1, "reader": ["scanner", "headrace"], "format": "parquet"}
    assert statuses("table_speed.py", **small) == ["ok"] * 3


def test_video_speed():
    pytest.importorskip("av")
    assert statuses("video_speed.py", codec="h264", videos=1, frames=2, loader="headrace") == ["ok"]
