"""The examples, and the code in the manual, run."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from headrace._cli.run import OPTIONS

ROOT = Path(__file__).parents[2]


def assert_all_ran(done, file):
    """Each benchmark of the file has cases, and only a missing library kept any from being timed."""
    assert done.returncode == 0, done.stdout + done.stderr
    rows = json.loads(done.stdout)
    declared = re.findall(r"^@hr\.benchmark\b", file.read_text(), re.MULTILINE)
    assert len({row["benchmark"] for row in rows}) == len(declared)
    assert any(row["seconds"] for row in rows)
    assert all(row["seconds"] or "not installed" in row["reason"] for row in rows)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/benchmarks/*.py")), ids=lambda path: path.name)
def test_an_example_runs(headrace, example):
    assert_all_ran(headrace("run", example, "--quick", "--format", "json"), example)


def test_the_code_in_the_guide_makes_one_file_that_runs_both_ways(headrace):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/benchmarks.md").read_text(), re.DOTALL)
    (headrace.folder / "guide.py").write_text("\n".join(blocks))
    assert_all_ran(headrace("run", "guide.py", "--quick", "--format", "json"), headrace.folder / "guide.py")
    printed = subprocess.check_output([sys.executable, "guide.py"], cwd=headrace.folder, text=True)
    assert sorted(line.split()[0] for line in printed.splitlines()) == ["quicksort", "stable"]


def test_every_option_of_run_is_in_the_manual():
    assert set(re.findall(r"--[a-z-]+", (ROOT / "docs/commands.md").read_text())) >= OPTIONS
