"""A few rounds of benchmarks/soak.py."""

import re
import subprocess
import sys
from pathlib import Path

SOAK = Path(__file__).parents[2] / "benchmarks/soak.py"
LEAKING = """
import os, runpy, sys
import headrace as hr

kept, Loader = [], hr.Loader

def leaking(*arguments, **options):
    kept.append([open(os.devnull), b"x" * 2**20, [[] for _ in range(100)], Loader(*arguments, **options)])
    return kept[-1][-1]

hr.Loader = leaking
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def soak(*python_arguments, rounds):
    command = [sys.executable, *python_arguments, SOAK, "--minutes", "0", "--rounds", str(rounds)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stderr == ""
    return done.returncode, re.findall(r"flat|GROWS", done.stdout), done.stdout


def test_memory_objects_threads_and_descriptors_stay_flat():
    status, verdicts, report = soak(rounds=12)
    assert (status, verdicts) == (0, ["flat"] * 4), report
    for hardship in ["abandoned iterators", "abandoned loaders", "errors raised", "files skipped"]:
        assert re.search(rf"[1-9][\d,]* {hardship}", report)


def test_a_leak_of_each_kind_is_noticed():
    status, verdicts, report = soak("-c", LEAKING, rounds=4)
    assert (status, verdicts) == (1, ["GROWS"] * 4), report
