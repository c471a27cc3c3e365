"""examples/optimize.py runs."""

import runpy
from pathlib import Path

import pytest

pytest.importorskip("torchvision")

EXAMPLE = Path(__file__).parents[2] / "examples/optimize.py"


def test_the_example(monkeypatch, capsys):
    arguments = ["--model", "squeezenet1_1", "--batch-size", "1", "--size", "48"]
    monkeypatch.setattr("sys.argv", ["optimize.py", *arguments])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert capsys.readouterr().out.startswith("Headrace runs 28 layers")
