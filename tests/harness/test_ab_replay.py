"""Recorded noise, replayed through the scheduling and the decisions of `ab`. `pytest -s` prints the rates."""

import json
import os
import random
from collections import Counter
from pathlib import Path
from statistics import fmean, median

import pytest

from headrace._harness.ab.execution import LiveComparison
from headrace._harness.ab.pairs import SideCase, run_pairs
from headrace._harness.executor import TrialSpec
from headrace._harness.process import Launch
from headrace._harness.target import Target
from headrace._results.case import Case
from headrace._results.comparison.criteria import Criteria
from headrace._results.run import Run
from headrace._results.sequential import DEFAULT_PAIRS
from headrace._results.trial import Measurement, Trial

SERIES = {
    path.stem: [median(json.loads(line)) for line in path.read_text().splitlines()]
    for path in sorted((Path(__file__).parents[1] / "noise").glob("*.jsonl"))
}
REPEATS = int(os.environ.get("AB_REPLAY_REPEATS", "1"))
each_series = pytest.mark.parametrize("series", ["numpy", "python-1", "python-2"])


class Recording:
    """An executor whose every trial is the next recorded process, whichever side asks."""

    def __init__(self, times, slowdown, log):
        self.times, self.slowdown, self.log = times, slowdown, log

    def run(self, specs, on_start):
        for spec in specs:
            self.log.append((spec.target.label, spec.case))
            seconds = next(self.times) * (self.slowdown if spec.case == 0 else 1)
            yield spec, Trial(status="ok", measurements=[Measurement(name="time", samples=[seconds])])


def replay(series, chance, cases=1, slowdown=1.0):
    """One run from a random place in the recording, with its first case slowed; and the trials' order."""
    start, log = chance.randrange(len(series)), []
    times = (series[index % len(series)] for index in range(start, 10**9))
    runs, matches = [], {}
    for side, factor in (("old", 1), ("new", slowdown)):
        runs.append(Run(cases=[Case(benchmark="b", workload={"n": n}) for n in range(cases)]))
        for index, case in enumerate(runs[-1].cases):
            spec = TrialSpec(index, Target(side, "b"), case.workload, {}, Launch())
            matches.setdefault(case.key, []).append(SideCase(case, spec, Recording(times, factor, log)))
    live = LiveComparison(*runs, Criteria(), DEFAULT_PAIRS)
    run_pairs(matches, DEFAULT_PAIRS, live.unclear, lambda _: None, chance)
    return live.comparison(), log


def rates(series, runs, cases=1, slowdown=1.0):
    """How often a run has a row that is called changed, and how often its first row gets each verdict."""
    chance, runs = random.Random(0), runs * REPEATS
    outcomes = [replay(SERIES[series], chance, cases, slowdown) for _ in range(runs)]
    found = Counter(comparison.rows[0].verdict for comparison, _ in outcomes)
    found["alarm"] = sum(bool(c.counts["slower"] or c.counts["faster"]) for c, _ in outcomes)
    found["undecided"] = sum(bool(c.undecided) and not c.regressed for c, _ in outcomes)
    found["passed"] = sum(c.passed for c, _ in outcomes)
    pairs = fmean(len(log) / 2 / cases for _, log in outcomes)
    shares = ", ".join(f"{name} {count / runs:.1%}" for name, count in sorted(found.items()))
    print(f"\n{series}, {runs} runs of {cases} at {slowdown}×: {shares}; {pairs:.0f} pairs a case")
    return Counter({name: count / runs for name, count in found.items()})


@each_series
def test_identical_code_raises_a_false_alarm_in_at_most_one_run_of_twenty(series):
    found = rates(series, 60)
    assert found["alarm"] <= 0.05
    assert found["undecided"] <= 0.07


@pytest.mark.parametrize("series", SERIES if REPEATS > 1 else ["python-1"])  # The noisiest; sweeps are slow.
def test_so_does_a_sweep_of_twenty_cases(series):
    found = rates(series, 20, cases=20)
    assert found["alarm"] <= 0.05
    assert found["undecided"] <= 0.07


@each_series
def test_a_slowdown_of_a_tenth_is_found_in_four_runs_of_five(series):
    assert rates(series, 60, slowdown=1.1)["slower"] >= 0.8


def test_the_sides_of_a_case_run_back_to_back_in_either_order():
    _, log = replay(SERIES["python-1"], random.Random(0), cases=3)
    pairs = list(zip(log[::2], log[1::2], strict=True))
    assert all(first[1] == second[1] and first[0] != second[0] for first, second in pairs)
    assert 0.3 < fmean(first[0] == "old" for first, _ in pairs) < 0.7


def test_only_unclear_cases_get_more_pairs_and_none_passes_the_limit():
    comparison, log = replay([1.0, 1.3, 1.7, 1.1, 1.5], random.Random(0), cases=2, slowdown=10)
    assert [row.verdict for row in comparison.rows] == ["slower", "inconclusive"]
    assert log.count(("new", 0)) < DEFAULT_PAIRS / 3
    assert log.count(("new", 1)) == DEFAULT_PAIRS
