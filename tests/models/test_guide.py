"""The code in docs/models.md runs, and prints what the page shows. So does the example."""

import re
import runpy
from pathlib import Path

import pytest

pytest.importorskip("torchvision")

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/models.md").read_text()


def test_the_guide(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), {})
    assert capsys.readouterr().out.startswith(re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)[0])


def test_the_example(monkeypatch, capsys):
    arguments = ["--model", "squeezenet1_1", "--batch-size", "1", "--size", "48"]
    monkeypatch.setattr("sys.argv", ["optimize.py", *arguments])
    runpy.run_path(str(ROOT / "examples/optimize.py"), run_name="__main__")
    assert capsys.readouterr().out.startswith("Headrace runs 28 layers")
