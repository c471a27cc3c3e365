"""A few rounds of benchmarks/soak.py."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

SOAK = Path(__file__).parents[2] / "benchmarks/soak.py"
LEAKING = """
import os, runpy, sys
import headrace as hr

kept = []

class Leaking(hr.Loader):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        kept.append([self, open(os.devnull), b"x" * 2**20, [[] for _ in range(100)]])

hr.Loader = Leaking
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def soak(*python_arguments, rounds, loader="Loader"):
    flags = "--minutes=0", f"--rounds={rounds}", f"--loaders={loader}"
    command = [sys.executable, *python_arguments, SOAK, *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stderr == ""
    return done.returncode, re.findall(r"flat|GROWS", done.stdout), done.stdout


def test_memory_objects_threads_and_descriptors_stay_flat():
    status, verdicts, report = soak(rounds=12)
    assert (status, verdicts) == (0, ["flat"] * 4), report
    for hardship in ["abandoned iterators", "abandoned loaders", "errors raised", "files skipped"]:
        assert re.search(rf"[1-9][\d,]* {hardship}", report)


def test_they_stay_flat_under_the_dataloader():
    pytest.importorskip("torchvision")
    status, verdicts, report = soak(rounds=12, loader="DataLoader")
    assert (status, verdicts) == (0, ["flat"] * 4), report
    assert re.search(r"[1-9]\d* errors raised", report)


def test_a_leak_of_each_kind_is_noticed():
    status, verdicts, report = soak("-c", LEAKING, rounds=4)
    assert (status, verdicts) == (1, ["GROWS"] * 4), report
