"""Recorded timings of unchanging jobs on a busy machine, replayed through the decision rule.

Run this file as a script for the figures in docs/comparing.md.
"""

import json
import random
from itertools import pairwise
from pathlib import Path
from statistics import median

import pytest

from headrace._results.comparison.criteria import DEFAULT_THRESHOLD
from headrace._results.comparison.pair import Pair, Side
from headrace._results.comparison.rule import judge
from headrace._results.trial import Summary

ROUNDS = 5
SERIES = {
    path.stem: [json.loads(line) for line in path.read_text().splitlines()]
    for path in sorted((Path(__file__).parents[1] / "noise").glob("*.jsonl"))
}


def in_order(series, cases, rng):
    """As `headrace run` would: shuffled rounds, one run after the other, going round the series."""
    position, figures = rng.randrange(len(series)), [[] for _ in range(cases)]
    for _ in range(2 * ROUNDS):
        for case in rng.sample(figures, cases):
            case.append(series[position % len(series)])
            position += 1
    return figures


def in_stretches(series, cases, rng):
    """Harsher: each case has ten processes in a row of its own, so a slow spell can cover one whole side."""
    starts = [rng.randrange(len(series) - 2 * ROUNDS + 1) for _ in range(cases)]
    return [series[start : start + 2 * ROUNDS] for start in starts]


def trips(sides):
    """Whether each row is slower. The recordings have no probe, so no drift is known."""
    pairs = [Pair("b", {}, "time", "s", True, old, new, DEFAULT_THRESHOLD) for old, new in sides]
    return [judgement.verdict == "slower" for judgement in judge(pairs, [1.0] * len(pairs)).judgements]


def of_processes(figures, factor=1):
    return Side(median(figures) * factor, [figure * factor for figure in figures])


def sweep_rate(name, layout, cases, factor, repeats):
    """How often the slowed case trips the gate; with a factor of 1, how often any case does."""
    series, rng, tripped = [median(samples) for samples in SERIES[name]], random.Random(0), 0
    for _ in range(repeats):
        slower = trips(
            (of_processes(figures[:ROUNDS]), of_processes(figures[ROUNDS:], 1 if index else factor))
            for index, figures in enumerate(layout(series, cases, rng))
        )
        tripped += any(slower) if factor == 1 else slower[0]
    return tripped / repeats


def one_process_rate(name, with_noise, factor):
    """The same for one case, from each process and the next."""

    def side(samples, factor):
        summary = Summary.of([sample * factor for sample in samples])
        return Side(summary.mean, [summary.mean], summary if with_noise else None)

    found = [trips([(side(old, 1), side(new, factor))])[0] for old, new in pairwise(SERIES[name])]
    return sum(found) / len(found)


@pytest.mark.parametrize("layout", [in_order, in_stretches])
@pytest.mark.parametrize("name", SERIES)
def test_a_threefold_slowdown_among_100_cases_trips_the_gate_and_identical_code_seldom_does(name, layout):
    assert sweep_rate(name, layout, 100, 3, repeats=200) >= 0.95
    assert sweep_rate(name, layout, 100, 1, repeats=100) <= 0.01


@pytest.mark.parametrize("name", SERIES)
def test_a_single_case_seldom_raises_a_false_alarm(name):
    assert sweep_rate(name, in_stretches, 1, 1, repeats=1000) <= 0.02


if __name__ == "__main__":

    def report(title, rate, *arguments, **options):
        for factor in (1, 1.5, 2, 3):
            rates = (f"{name} {rate(name, *arguments, factor, **options):.1%}" for name in SERIES)
            print(f"{title}, {factor}×:", *rates, sep="  ")

    for layout, cases in (
        (in_order, 100),
        (in_order, 20),
        (in_order, 2),
        (in_stretches, 100),
        (in_stretches, 1),
    ):
        report(f"{cases} {layout.__name__}", sweep_rate, layout, cases, repeats=1000)
    report("mean and noise", one_process_rate, True)
    report("one value", one_process_rate, False)
