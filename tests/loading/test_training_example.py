"""The training scripts differ in a few lines, and they and the one for a table learn."""

import difflib
import re
import runpy
from pathlib import Path

import pytest
from PIL import Image

SCRIPTS = [
    Path(__file__).parents[2] / "examples" / "training" / f"with_{name}.py"
    for name in ("dataloader", "headrace", "loader")
]


@pytest.mark.parametrize(("script", "count"), [(SCRIPTS[1], 2), (SCRIPTS[2], 3)], ids=["headrace", "loader"])
def test_few_lines_are_new_with_the_imports(script, count):
    changes = list(difflib.ndiff(*(each.read_text().splitlines() for each in (SCRIPTS[0], script))))
    assert len([line for line in changes if line.startswith("+ ") and line[2:]]) == count


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_it_learns_to_tell_colours_apart(script, folder, picture, encode, capsys):
    pytest.importorskip("torchvision")
    files = {
        f"{colour}/{i}.jpg": encode(Image.blend(picture(80, 80, i), Image.new("RGB", (80, 80), colour), 0.7))
        for colour in ("red", "green", "blue")
        for i in range(20)
    }
    runpy.run_path(str(script))["main"](str(folder(files)), 6)
    right, seen = re.findall(r"(\d+) of (\d+) right", capsys.readouterr().out)[-1]
    assert int(seen) == 60
    assert int(right) >= 54


def test_the_table_example_learns_a_rare_class(folder, picture, encode, capsys):
    pytest.importorskip("torch")
    colours = ["red"] * 60 + ["green"] * 15 + ["blue"] * 5
    files = {
        f"images/{i}.jpg": encode(Image.blend(picture(80, 80, i), Image.new("RGB", (80, 80), colour), 0.7))
        for i, colour in enumerate(colours)
    }
    rows = "".join(f"{name},{colour}\n" for name, colour in zip(files, colours, strict=True))
    root = folder(files | {"train.csv": f"path,species\n{rows}".encode()})
    runpy.run_path(str(SCRIPTS[0].with_name("from_a_table.py")))["main"](str(root / "train.csv"), 8)
    assert capsys.readouterr().out.splitlines()[-1] == "epoch 7: blue 1/1, green 3/3, red 12/12"
