"""The manual's code runs: the `python` blocks of a page form one script.

Code that needs a GPU, a bucket or the reader's own files is fenced as `py`, and does not run.
"""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


ALL_PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]
PAGES = [page for page in ALL_PAGES if blocks(page, "python")]
# The output of these pages does not depend on the clock, so it must start with their first `text` block.
EXACT = {"docs/guides/models.md", "docs/reference/models.md"}
OPTIONAL = (
    "albumentations",
    "av",
    "lightning",
    "pyarrow",
    "tensorstore",
    "timm",
    "torch",
    "torchvision",
    "zarr",
)


@pytest.fixture
def folder(tmp_path):
    """Holds only the small data set that the pages call `imagenet`."""
    for split in ("train", "val"):
        (tmp_path / "imagenet" / split / "cat").mkdir(parents=True)
        Image.radial_gradient("L").convert("RGB").save(tmp_path / "imagenet" / split / "cat" / "1.JPEG")
    return tmp_path


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_code_runs(page, folder, monkeypatch):
    script = "\n".join(blocks(page, "python"))
    for library in re.findall(r"^\s*(?:import|from) (\w+)", script, re.MULTILINE):
        if library in OPTIONAL and not find_spec(library):
            pytest.skip(f"{library} is not installed")
    monkeypatch.setenv("HEADRACE_RUNS", str(folder / "runs"))
    (folder / "page.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=folder, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    if page in EXACT:
        assert done.stdout.startswith(blocks(page, "text")[0])
