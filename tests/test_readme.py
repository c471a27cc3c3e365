"""The code in the README and in the engines' pages runs, and so does the example that needs data."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def python(tmp_path):
    for split in ("train", "val"):
        (tmp_path / "imagenet" / split / "cat").mkdir(parents=True)
        Image.radial_gradient("L").convert("RGB").save(tmp_path / "imagenet" / split / "cat" / "1.jpg")
    return lambda *arguments: subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, text=True)


def race(python, *arguments):
    return json.loads(
        python("-m", "headrace", "run", *arguments, "--quick", "--format", "json", "-o", "run.json")
    )


def test_the_readmes_loader(python):
    assert python("-c", blocks("README.md")[0]) == "(1, 3, 224, 224) (1,)\n"


def test_the_readmes_convolution_and_its_page(python):
    assert python("-c", blocks("README.md")[1]) == "(8, 128, 56, 56)\n"
    assert python("-c", blocks("docs/conv.md")[0]).startswith("(8, 128, 56, 56) wt-")


def test_the_readmes_benchmark(python, tmp_path):
    (tmp_path / "bench.py").write_text(blocks("README.md")[2])
    assert [row["status"] for row in race(python, "bench.py")] == ["ok"] * 4


def test_the_loaders_page(python):
    assert python("-c", blocks("docs/loader.md")[0]).startswith(
        "cat/1.jpg cat (1, 3, 224, 224)\n[] LoaderStats("
    )


def test_the_guide_to_moving_from_dataloader(python):
    pytest.importorskip("torchvision")
    page = "docs/from-dataloader.md"
    assert (
        python("-c", blocks(page)[0])
        == re.findall(r"```text\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[0]
    )


def test_the_pages_on_transforms_and_diagnosis(python):
    assert python("-c", blocks("docs/transforms.md")[0]) == "(3, 224, 224)\n"
    assert python("-c", blocks("docs/diagnose.md")[0]).startswith("Waiting for data")


def test_the_memory_example(python):
    rows = race(python, ROOT / "examples/loader_memory.py", "--data", "imagenet/train")
    assert [(row["params"]["epochs"], row["status"]) for row in rows] == [(2, "ok"), (50, "ok")]


def test_the_raw_members_and_scale_examples(python):
    rows = race(python, ROOT / "examples/raw_members.py", "--members", "40")
    assert [row["status"] for row in rows] == ["ok"] * 2
    assert python(ROOT / "examples/loader_scale.py", "tar", "10000").startswith("10,000 samples: first batch")


def test_the_table_example(python):
    pytest.importorskip("pyarrow")
    small = ["--shape", "mixed", "--groups", "1", "--reader", "scanner,headrace", "--axis", "format=parquet"]
    assert [row["status"] for row in race(python, ROOT / "examples/table_speed.py", *small)] == ["ok"] * 3


def test_the_video_example(python):
    pytest.importorskip("av")
    small = ["--codec", "h264", "--videos", "1", "--frames", "2", "--loader", "headrace"]
    assert [row["status"] for row in race(python, ROOT / "examples/video_speed.py", *small)] == ["ok"]
