"""How often does `headrace ab pytest` raise a false alarm, and how often does it find a slowdown?

    python benchmarks/ab_pytest.py --runs 10

It makes a repository with 20 short pytest-benchmark tests, and gates two commits against the first with
default flags: one that changes only the README, and one in which a function does 15% more work.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

LIBRARY = """\
import hashlib
import json
import re

STEPS = {steps}


def checksum():
    total = 0
    for _ in range(STEPS):
        for number in range(100):
            total ^= number
    return total


def order(numbers):
    return sorted(numbers)


def encode(numbers):
    return json.dumps(numbers)


def count_words(text):
    return len(re.findall(r"\\w+", text))


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()
"""

CONFTEST = """\
import random

import pytest


@pytest.fixture(params=[100, 300, 1_000, 3_000])
def numbers(request):
    return random.Random(0).choices(range(10_000), k=request.param)


@pytest.fixture
def text(numbers):
    return " ".join(map(str, numbers))
"""

TESTS = """\
import pytest

import library


def test_checksum(benchmark):
    assert benchmark(library.checksum) == 0


def test_order(benchmark, numbers):
    assert benchmark(library.order, numbers)[0] == min(numbers)


def test_encode(benchmark, numbers):
    assert benchmark(library.encode, numbers).startswith("[")


def test_count_words(benchmark, text, numbers):
    assert benchmark(library.count_words, text) == len(numbers)


def test_digest(benchmark, text):
    assert len(benchmark(library.digest, text)) == 64


@pytest.mark.parametrize("size", [1_000, 3_000, 10_000])
def test_sort_in_place(benchmark, size):
    benchmark.pedantic(list.sort, setup=lambda: (([n * 7919 % size for n in range(size)],), {}), rounds=20)
"""

SLOWED = "tests/test_library.py::test_checksum"


def make_repository(folder: Path) -> None:
    """Its tags are `base`, `identical` and `slower`."""

    def git(*words: str) -> None:
        identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org"]
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)

    git("init")
    (folder / "tests").mkdir()
    (folder / "tests/conftest.py").write_text(CONFTEST)
    (folder / "tests/test_library.py").write_text(TESTS)
    for tag, steps in [("base", 20), ("identical", 20), ("slower", 23)]:
        (folder / "library.py").write_text(LIBRARY.format(steps=steps))
        (folder / "README").write_text(tag)
        git("add", ".")
        git("commit", "--no-gpg-sign", "-m", tag)
        git("tag", tag)


def gate(repository: Path, tag: str, output: Path) -> tuple[dict[str, str], int, float]:
    """Each test's verdict, the exit status and the seconds that the run took."""
    command = [sys.executable, "-m", "headrace", "ab", "pytest", "--tests", "tests/", "--old", "base"]
    command += ["--fail-if-slower", "--format", "json", "-o", str(output)]
    subprocess.run(["git", "checkout", "--quiet", tag], cwd=repository, check=True)
    began = time.monotonic()
    done = subprocess.run(command, cwd=repository, capture_output=True, text=True)
    seconds = time.monotonic() - began
    rows = json.loads(done.stdout)["rows"] if done.stdout else []
    if len(rows) != 20:
        sys.exit(f"expected 20 rows, got {len(rows)}:\n{done.stderr}")
    return {row["params"]["test"]: row["verdict"] for row in rows}, done.returncode, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=10, help="live runs of each kind (default: 10)")
    parser.add_argument("--only", choices=["identical", "slower"], help="one kind of run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        repository = Path(scratch, "project")
        repository.mkdir()
        make_repository(repository)
        for tag in [options.only] if options.only else ["identical", "slower"]:
            alarms, found, times = 0, 0, []
            for run in range(1, options.runs + 1):
                verdicts, status, seconds = gate(repository, tag, Path(scratch, "results"))
                counts = dict(Counter(verdicts.values()))
                if tag == "slower":
                    found += verdicts.pop(SLOWED) == "slower"
                wrong = [test for test, verdict in verdicts.items() if verdict in ("slower", "faster")]
                alarms += bool(wrong)
                times.append(seconds)
                print(f"{tag} {run}: {seconds:.0f} s, exit {status}, {counts}", *wrong, flush=True)
            summary = (
                f"{tag}: a false alarm in {alarms} of {options.runs} runs, the longest {max(times):.0f} s"
            )
            print(summary + (f"; the slowdown found in {found}" if tag == "slower" else ""), flush=True)


if __name__ == "__main__":
    main()
