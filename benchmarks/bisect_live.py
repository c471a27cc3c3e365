"""How often `headrace bisect` names the right commit on this machine.

Each run makes a repository whose culprit, at a random place, adds work to a loop, and bisects it.

    python benchmarks/bisect_live.py --runs 10
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ITEMS = 20_000
BENCH = """import headrace as hr
import shop


@hr.benchmark
def total(state):
    state.measure(shop.total)
"""
SHOP = """# Revision {revision}
def total():
    amount = 0.0
    for _ in [None] * {items}:
        amount += 1.0
    return amount
"""


def git(folder: Path, *words: str) -> str:
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *words]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def make_repository(folder: Path, commits: int, culprit: int, slowdown: float) -> list[str]:
    """The good commit, and the `commits` that follow it."""
    git(folder, "init", "--quiet")
    (folder / "bench.py").write_text(BENCH)
    for revision in range(commits + 1):
        items = round(ITEMS * slowdown) if revision >= culprit else ITEMS
        (folder / "shop.py").write_text(SHOP.format(revision=revision, items=items))
        git(folder, "add", ".")
        git(folder, "commit", "--quiet", "--message", f"Revision {revision}")
    return git(folder, "rev-list", "--reverse", "HEAD").split()


def one_run(commits: int, slowdown: float, flags: list[str]) -> tuple[bool, float]:
    """Whether it named the culprit, and its seconds."""
    culprit = random.randint(1, commits)
    with tempfile.TemporaryDirectory() as folder:
        line = make_repository(Path(folder), commits, culprit, slowdown)
        command = [
            sys.executable,
            "-m",
            "headrace",
            "bisect",
            "bench.py",
            "--good",
            line[0],
            "--bad",
            line[-1],
        ]
        began = time.monotonic()
        done = subprocess.run(
            [*command, "--format", "json", *flags], cwd=folder, capture_output=True, text=True, check=False
        )
        seconds = time.monotonic() - began
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    result = json.loads(done.stdout)
    named = line.index(result["commit"]) if result["commit"] else result["outcome"]
    ratio = f"{result['ratio']:.2f}x, " if result["ratio"] else ""
    print(f"culprit {culprit}, named {named}: {ratio}{result['pairs']} pairs, {seconds:.0f} s", flush=True)
    return named == culprit, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description="How often headrace bisect names the right commit.")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--commits", type=int, default=32)
    parser.add_argument("--slowdown", type=float, default=1.2)
    parser.add_argument("--full", action="store_true", help="full windows, in place of --quick")
    options = parser.parse_args()
    flags = [] if options.full else ["--quick"]
    runs = [one_run(options.commits, options.slowdown, flags) for _ in range(options.runs)]
    rights, seconds = zip(*runs, strict=True)
    print(f"right in {sum(rights)} of {len(runs)}; median {median(seconds):.0f} s")


if __name__ == "__main__":
    main()
