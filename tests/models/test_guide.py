"""The code in docs/models.md runs, and prints what the page shows."""

import re
from pathlib import Path

import pytest

pytest.importorskip("torchvision")

PAGE = (Path(__file__).parents[2] / "docs/models.md").read_text()


def test_the_guide(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), {})
    assert capsys.readouterr().out.startswith(re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)[0])
