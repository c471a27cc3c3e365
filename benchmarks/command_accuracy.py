"""How close `headrace run command` comes to hyperfine, on a 5 ms and a 500 ms command.

    python benchmarks/command_accuracy.py [--turns N] [--shell none]

The two tools take turns, so that both see the same machine. Each figure is the median of the turns' medians.
The exit status is 1 if they differ by more than both 5% and 0.3 ms.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import headrace as hr

RUNS = {"sleep 0.005": 60, "head -c 3000000 /dev/zero | cksum": 60, "sleep 0.5": 2}
"""The commands, with their runs in one turn. The second keeps the CPU busy, and needs a shell."""
RELATIVE, ABSOLUTE = 0.05, 0.0003


def with_hyperfine(command: str, runs: int, shell: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "times.json")
        flags = ["--runs", str(runs), "--shell", shell, "--export-json", str(export)]
        subprocess.run(["hyperfine", *flags, command], check=True, capture_output=True)
        return float(json.loads(export.read_text())["results"][0]["median"])


def with_headrace(command: str, runs: int, shell: str) -> float:
    [row] = hr.run("command", {"cmd": command, "runs": runs, "shell": shell}, rounds=1).rows()
    return float(row["seconds"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--shell", default="default")
    options = parser.parse_args()
    if not shutil.which("hyperfine"):
        parser.error("hyperfine is not installed")
    print(f"{'command':36}{'hyperfine':>12}{'headrace':>12}{'difference':>21}")
    misses = 0
    for command, runs in RUNS.items():
        if options.shell == "none" and "|" in command:
            continue
        times: dict[object, list[float]] = {with_hyperfine: [], with_headrace: []}
        for turn in range(options.turns):
            for tool in (with_hyperfine, with_headrace)[:: -1 if turn % 2 else 1]:
                times[tool].append(tool(command, runs, options.shell))
        theirs, ours = map(median, times.values())
        gap = ours - theirs
        misses += abs(gap) > max(RELATIVE * theirs, ABSOLUTE)
        print(
            f"{command:36}{theirs * 1e3:9.2f} ms{ours * 1e3:9.2f} ms{gap * 1e3:+9.2f} ms {gap / theirs:+8.1%}"
        )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
