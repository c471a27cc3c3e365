"""Recorded noise, replayed through the search of `bisect`. `pytest -s` prints the rates."""

import json
import math
import os
import random
from collections import Counter
from itertools import count
from pathlib import Path
from statistics import fmean, median

import pytest

from headrace._harness.bisection.evidence import Step
from headrace._harness.bisection.search import BrokenCommitError, Search
from headrace._results.sequential import DEFAULT_PAIRS

SERIES = {
    path.stem: [median(json.loads(line)) for line in path.read_text().splitlines()]
    for path in sorted((Path(__file__).parents[1] / "noise").glob("*.jsonl"))
}
RUNS = 100 * int(os.environ.get("BISECT_REPLAY_REPEATS", "1"))
COMMITS = 32
each_series = pytest.mark.parametrize("series", ["numpy", "python-1", "python-2"])


class Line:
    """A history without merges, whose commits are named by their places."""

    def line(self, good, bad):
        return [good, *self.between(good, bad)]

    def between(self, good, bad):
        return [str(place) for place in range(int(good) + 1, int(bad) + 1)]

    def branches(self, commit, parent):
        return []


class Recording:
    """A bench whose every trial is the next recorded process, slowed by the steps up to its commit."""

    def __init__(self, series, steps, chance, broken=(), lies=None):
        self.times = (series[index % len(series)] for index in count(chance.randrange(len(series))))
        self.steps, self.chance, self.broken, self.lies = steps, chance, broken, dict(lies or {})
        self.pairs, self.built = 0, set()

    def keep(self, commits):
        pass

    def pair(self, old, new):
        self.pairs += 1
        seconds = {commit: self.trial(int(commit)) for commit in self.chance.sample([old, new], 2)}
        return math.log(seconds[new] / seconds[old])

    def trial(self, place):
        self.built.add(place)
        if place in self.broken:
            raise BrokenCommitError(str(place), "it does not build")
        if self.lies.get(place):  # So many of its trials look like those of the other end.
            self.lies[place] -= 1
            place = 0 if place >= min(self.steps) else COMMITS
        return next(self.times) * math.prod(size for at, size in self.steps.items() if at <= place)


def bisect(bench):
    """Both stages. The first is `ab`'s rule at its 5% threshold, and gives None if it shows nothing."""
    changes = []
    while len(changes) < DEFAULT_PAIRS:
        changes.append(bench.pair("0", str(COMMITS)))
        whole = Step.of(changes, DEFAULT_PAIRS)
        if whole.low > 0 and whole.size > math.log(1.05):
            return Search(bench, Line(), "0", str(COMMITS), whole, DEFAULT_PAIRS, lambda _: None).run()
    return None


def rates(series, sizes):
    """How runs end when commits at random places slow the code by these factors."""
    chance, ends, benches = random.Random(0), Counter(), []
    for _ in range(RUNS):
        steps = dict(zip(chance.sample(range(1, COMMITS + 1), len(sizes)), sizes, strict=True))
        benches.append(Recording(SERIES[series], steps, chance))
        finding = bisect(benches[-1])
        if finding is None:
            ends["not shown"] += 1
        elif finding.outcome == "found":
            ends["right" if int(finding.candidates[0]) in steps else "wrong"] += 1
        else:
            ends["listed" if set(map(str, steps)) <= set(finding.candidates) else "listed in part"] += 1
    shares = ", ".join(f"{name} {number / RUNS:.1%}" for name, number in sorted(ends.items()))
    pairs, builds = fmean(b.pairs for b in benches), fmean(len(b.built) for b in benches)
    print(f"\n{series}, {RUNS} runs of {sizes}: {shares}; {pairs:.0f} pairs, {builds:.1f} builds")
    return Counter({name: number / RUNS for name, number in ends.items()})


@each_series
def test_a_slowdown_of_a_fifth_is_placed_in_nine_runs_of_ten(series):
    ends = rates(series, [1.2])
    assert ends["right"] >= 0.9
    assert ends["wrong"] <= 0.01


@each_series
def test_a_slowdown_of_a_tenth_is_seldom_blamed_on_the_wrong_commit(series):
    ends = rates(series, [1.1])
    assert ends["right"] >= 0.75
    assert ends["wrong"] <= 0.02


@each_series
def test_two_equal_slowdowns_are_mostly_listed_together(series):
    ends = rates(series, [1.2, 1.2])
    assert ends["listed"] >= 0.7
    assert ends["wrong"] <= 0.02


def quiet(steps, **faults):
    bench = Recording([1.0], steps, random.Random(0), **faults)
    return bisect(bench), bench


def test_every_place_is_found_with_five_builds_and_two_pairs_for_each():
    for place in range(1, COMMITS + 1):
        finding, bench = quiet({place: 1.2})
        assert (finding.outcome, finding.candidates) == ("found", [str(place)])
        assert (len(bench.built), bench.pairs) == (2 + 5, 10 + 5 * 2 + 10)


@pytest.mark.parametrize("culprit", [3, 16, 17, 29])
def test_a_wrong_first_turn_is_undone(culprit):
    finding, _ = quiet({culprit: 1.2}, lies={16: 2})
    assert (finding.outcome, finding.candidates) == ("found", [str(culprit)])


def test_a_long_run_of_broken_commits_is_not_built_one_by_one():
    finding, bench = quiet({29: 1.2}, broken=range(4, 27))
    assert (finding.outcome, finding.candidates) == ("found", ["29"])
    assert len(bench.built) <= 14


def test_broken_commits_beside_the_culprit_are_listed_with_it():
    finding, _ = quiet({10: 1.2}, broken={9, 10, 16})
    assert (finding.outcome, finding.candidates) == ("skipped", ["9", "10", "11"])


def test_a_creeping_slowdown_has_no_culprit():
    finding, _ = quiet(dict.fromkeys(range(9, 25), 1.02))
    assert finding.outcome == "spread"
    assert set(map(str, range(9, 25))) <= set(finding.candidates) < set(map(str, range(1, 33)))
