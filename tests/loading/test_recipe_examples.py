"""The scripts in examples/recipes run, and print what their recipes should give."""

import json
import runpy
from pathlib import Path

import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples" / "recipes"


@pytest.fixture
def run(capsys):
    def printed(name, source):
        runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](str(source))
        return capsys.readouterr().out.splitlines()

    return printed


def test_timm_training(run, photos):
    pytest.importorskip("timm")
    assert run("timm_training", photos)[-1] == "images (24, 3, 224, 224) labels (24,)"


def test_dino(run, folder, jpeg):
    printed = run("dino", folder({f"{i}.jpg": jpeg(90, 60, seed=i) for i in range(3)}))
    assert printed == ["teacher 2 of (3, 3, 224, 224) student also 8 of (3, 3, 96, 96)"]


def test_segmentation(run, folder, jpeg, encode):
    files = {}
    for number in (4, 17):
        mask = Image.new("P", (90, 60), number)
        mask.putpalette(range(255, 0, -1))
        files |= {f"{number}.jpg": jpeg(90, 60), f"{number}.mask.png": encode(mask, "PNG")}
    assert run("segmentation", folder(files)) == [
        "images (2, 3, 480, 480) masks (2, 480, 480) classes [4, 17]"
    ]


def test_detection(run, folder, jpeg):
    notes = [{"boxes": [[30, 10, 70, 20]], "labels": [3]}, {"boxes": [], "labels": []}]  # Alike when flipped.
    files = {"0.jpg": jpeg(100, 80), "1.jpg": jpeg(50, 50)}
    files |= {f"{number}.json": json.dumps(note).encode() for number, note in enumerate(notes)}
    assert sorted(run("detection", folder(files))) == [
        "image (3, 800, 1000) boxes [[300.0, 100.0, 700.0, 200.0]] labels [3]",
        "image (3, 800, 800) boxes [] labels []",
    ]


def test_clip_shards(run, tar, jpeg):
    pytest.importorskip("torch")
    shard = tar({"0.jpg": jpeg(90, 60), "0.txt": b"a cat", "1.jpg": b"broken", "1.txt": b"a dog"})
    printed = run("clip_shards", shard.with_name("*.tar"))
    assert printed == ["images (1, 3, 224, 224) torch.bfloat16 first caption 'a cat'", "skipped 1"]


def test_bucketed_diffusion(run, folder, jpeg):
    files = {}
    for number, (caption, size) in enumerate(
        [(b"wide", (100, 60)), (b"tall", (70, 90)), (b"wide", (100, 60))]
    ):
        files |= {f"{number}.jpg": jpeg(*size), f"{number}.txt": caption}
    assert sorted(run("bucketed_diffusion", folder(files))) == [
        "images (1, 3, 576, 448) float16 first 'tall' was [90, 70]",
        "images (2, 3, 384, 640) float16 first 'wide' was [60, 100]",
    ]
