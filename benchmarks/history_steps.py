"""How well `headrace history` finds steps, on recorded noise that is replayed as commits.

    python benchmarks/history_steps.py [--series 300] [--seed 1] [--trials 5 3 1] [--libraries]

`--libraries` adds ruptures, apache-otava and asv, which must be installed.
"""

import argparse
import json
import random
from pathlib import Path
from statistics import median

import numpy as np

from headrace._results.history.steps import fast_figure, find_shifts

ROOT = Path(__file__).parent.parent
RECORDINGS = [*sorted(ROOT.glob("tests/noise/*.jsonl")), *sorted(ROOT.glob("benchmarks/noise/*.jsonl"))]
COMMITS, MARGIN, STEP, THRESHOLD = 60, 5, 1.3, 0.05


def headrace(commits):
    return [shift.place for shift in find_shifts(commits, THRESHOLD)]


def ruptures(commits):
    """PELT with absolute errors, which a few slow commits disturb least."""
    import ruptures

    logs = np.log(_figures(commits))
    ends = ruptures.Pelt(model="l1", min_size=MARGIN, jump=1).fit(logs).predict(pen=1.0)
    return _large(commits, ends[:-1])


def otava(commits):
    from otava.analysis import compute_change_points

    return _large(commits, [point.index for point in compute_change_points(_figures(commits))[0]])


def asv(commits):
    from asv.step_detect import detect_steps

    return _large(commits, [start for start, *_ in detect_steps(_figures(commits))[1:]])


def _figures(commits):
    """The libraries get each commit's fast trial too, which suits them far better than its median."""
    return [fast_figure(trials) for trials in commits]


def _large(commits, places):
    """Holds a library's steps to the same threshold."""
    levels = [np.median(part) for part in np.split(np.log(_figures(commits)), places)]
    return [
        place for place, size in zip(places, np.diff(levels), strict=True) if abs(size) > np.log1p(THRESHOLD)
    ]


def replay(detect, processes, trials, series, seed):
    """The shares of steps placed within two commits, and of series with a false step: flat, then stepped.

    A commit is `trials` consecutive processes. A series starts anywhere, and wraps at the recording's end.
    """
    chance = random.Random(seed)
    placed = false_if_flat = false_if_stepped = 0
    for _ in range(series):
        start, place = chance.randrange(len(processes)), chance.randint(MARGIN, COMMITS - MARGIN)
        ratio = chance.choice([STEP, 1 / STEP])
        flat = np.take(processes, range(start, start + COMMITS * trials), mode="wrap").reshape(COMMITS, -1)
        found = detect(np.concatenate([flat[:place], flat[place:] * ratio]).tolist())
        hit = any(abs(each - place) <= 2 for each in found)
        placed += hit
        false_if_stepped += len(found) > hit
        false_if_flat += bool(detect(flat.tolist()))
    return placed / series, false_if_flat / series, false_if_stepped / series


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--trials", type=int, nargs="+", default=[5, 3, 1])
    parser.add_argument("--libraries", action="store_true")
    options = parser.parse_args()
    print("Placed / false step in a flat series / false or misplaced step in a stepped one, in percent")
    for detect in [ruptures, otava, asv] * options.libraries + [headrace]:
        for trials in options.trials:
            cells = []
            for path in RECORDINGS:
                processes = [median(json.loads(line)) for line in path.read_text().splitlines()]
                shares = replay(detect, processes, trials, options.series, options.seed)
                cells.append(f"{path.stem} " + " / ".join(f"{share * 100:3.0f}" for share in shares))
            print(f"{detect.__name__:9} {trials} a commit:", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    main()
