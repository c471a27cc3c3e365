"""Finding steps, in clean series and in recorded noise. `benchmarks/history_steps.py` is the long replay."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from headrace._results.history.steps import find_shifts

NOISE = sorted((Path(__file__).parents[1] / "noise").glob("*.jsonl"))


def steps(levels, threshold=0.05):
    return [(s.place, round(s.new / s.old, 3)) for s in find_shifts([[x] for x in levels], threshold)]


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([1], []),
        ([1] * 9, []),
        ([1, 1, 2, 2], [(2, 2)]),
        ([1] * 9 + [2], []),
        ([1] * 5 + [9] + [1] * 5, []),
        ([1] * 9 + [1.04] * 9, []),
        ([1] * 9 + [1.07] * 9, [(9, 1.07)]),
        ([1] * 4 + [2] * 4 + [1] * 4, [(4, 2), (8, 0.5)]),
        ([1e-9] * 4 + [1e-3] * 4 + [1.2e-3] * 4, [(4, 1e6), (8, 1.2)]),
    ],
)
def test_a_quiet_series(levels, expected):
    assert steps(levels) == expected


def test_a_step_beside_disturbed_commits_spans_them():
    commits = [[1, 1, 1]] * 20 + [[3, 4, 5]] + [[1.3, 1.3, 1.3]] * 20
    (shift,) = find_shifts(commits, 0.05)
    assert (shift.last_old, shift.first_new) == (19, 21)


@pytest.mark.parametrize("path", NOISE, ids=lambda path: path.stem)
def test_a_step_of_30_percent_is_placed_in_recorded_noise_and_none_is_made_up(path):
    processes = [np.median(json.loads(line)) for line in path.read_text().splitlines()]
    chance, placed, false = random.Random(7), 0, 0
    for _ in range(100):
        start, place, ratio = chance.randrange(300), chance.randint(5, 55), chance.choice([1.3, 1 / 1.3])
        commits = np.take(processes, range(start, start + 300), mode="wrap").reshape(60, 5)
        false += bool(find_shifts(commits.tolist(), 0.05))
        commits[place:] *= ratio
        found = [(s.place, s.new / s.old) for s in find_shifts(commits.tolist(), 0.05)]
        placed += found == [(pytest.approx(place, abs=2), pytest.approx(ratio, rel=0.1))]
    assert placed >= 90
    assert false <= 5
