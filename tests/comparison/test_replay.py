"""Recorded timings of unchanging jobs on a busy machine, replayed through the gate.

Run this file as a script for the figures in docs/figures.md.
"""

import functools
import json
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import median

import pytest

import headrace as hr
from headrace._results.case import Case
from headrace._results.comparison import rule, suspicion
from headrace._results.run import Origin, Run
from headrace._results.trial import Measurement, Summary, Trial

ROUNDS = 5
SERIES = {
    path.stem: [json.loads(line) for line in path.read_text().splitlines()]
    for path in sorted((Path(__file__).parents[1] / "noise").glob("*.jsonl"))
}
FORMS = {
    "as recorded": lambda series: series,
    "backwards": lambda series: series[::-1],
    "medians only": lambda series: [[median(samples)] for samples in series],
}


@functools.cache
def trials(name, form, factor):
    """The recordings have no probe, so no drift is known."""
    scaled = ([sample * factor for sample in samples] for samples in FORMS[form](SERIES[name]))
    return [Trial(status="ok", measurements=[Measurement(name="time", samples=each)]) for each in scaled]


def in_order(length, cases, rng):
    """As `headrace run` would: shuffled rounds, one run after the other, going round the series."""
    position, places = rng.randrange(length), [[] for _ in range(cases)]
    for _ in range(2 * ROUNDS):
        for case in rng.sample(places, cases):
            case.append(position % length)
            position += 1
    return places


def in_stretches(length, cases, rng):
    """Harsher: each case has ten processes in a row of its own, so a slow spell can cover one whole side."""
    starts = [rng.randrange(length - 2 * ROUNDS + 1) for _ in range(cases)]
    return [range(start, start + 2 * ROUNDS) for start in starts]


def status(old, new):
    found = hr.compare(old, new)
    return 0 if found.passed else 1 if found.regressed else 3


def shares(statuses):
    counts = Counter(statuses)
    return {status: counts[status] / counts.total() for status in (0, 1, 3)}


def replay(name, factor, repeats, cases=20, layout=in_order, form="as recorded"):
    """How often the gate gives each exit status, with the new side of one case slowed by `factor`."""
    plain, slowed, rng = trials(name, form, 1), trials(name, form, factor), random.Random(0)

    def once():
        old, new = [], []
        for case, places in enumerate(layout(len(plain), cases, rng)):
            later = plain if case else slowed
            old.append(Case(benchmark=str(case), trials=[plain[place] for place in places[:ROUNDS]]))
            new.append(Case(benchmark=str(case), trials=[later[place] for place in places[ROUNDS:]]))
        return status(Run(cases=old), Run(cases=new))

    return shares(once() for _ in range(repeats))


def replay_one_process(name, factor, with_noise):
    """The same for another tool's one case, from each process and the next."""

    def run(samples, factor):
        summary = Summary.of([sample * factor for sample in samples])
        summary = summary if with_noise else Summary(mean=summary.mean)
        trial = Trial(status="ok", measurements=[Measurement(name="t", samples=[1], summary=summary)])
        return Run(cases=[Case(benchmark="b", trials=[trial])], origin=Origin(tool="nvbench"))

    return shares(status(run(old, 1), run(new, factor)) for old, new in pairwise(SERIES[name]))


def assert_targets(name, repeats, **options):
    identical = replay(name, 1, repeats, **options)
    assert identical[1] <= 0.01
    assert identical[3] <= 0.07
    assert replay(name, 1.5, repeats // 3, **options)[0] <= 0.2


@pytest.mark.parametrize("form", ["as recorded", "backwards"])
@pytest.mark.parametrize("name", SERIES)
def test_among_20_cases_a_slowdown_by_half_seldom_passes_and_identical_code_nearly_always(name, form):
    assert_targets(name, 300, form=form)


@pytest.mark.parametrize(
    ("module", "constant", "value"),
    [
        (suspicion, "MUCH_SLOWER", 1.2),
        (suspicion, "MUCH_SLOWER", 1.35),
        (rule, "_STEADY", 0.01),
        (rule, "_STEADY", 0.03),
    ],
)
def test_the_targets_do_not_hang_on_the_exact_constants(monkeypatch, module, constant, value):
    monkeypatch.setattr(module, constant, value)
    assert_targets("python-1", 300)  # The noisiest.


@pytest.mark.parametrize("layout", [in_order, in_stretches])
@pytest.mark.parametrize("name", SERIES)
def test_a_threefold_slowdown_among_100_cases_never_passes_and_nearly_always_gets_its_verdict(name, layout):
    found = replay(name, 3, 40, cases=100, layout=layout)
    assert (found[0], found[1] >= 0.9) == (0, True)


@pytest.mark.parametrize("name", SERIES)
def test_a_single_case_seldom_raises_a_false_alarm(name):
    assert replay(name, 1, 1000, cases=1)[1] <= 0.025


if __name__ == "__main__":

    def report(title, rates, **options):
        for factor, statuses in ((1, (1, 3)), (1.5, (0, 1)), (3, (0, 1))):
            found = [rates(name, factor, **options) for name in SERIES]
            cells = (f"exits {s}: " + " / ".join(f"{each[s]:.1%}" for each in found) for s in statuses)
            print(f"{title}, {factor}×", *cells, sep="   ", flush=True)

    print(" / ".join(SERIES))
    for cases, repeats in ((20, 1000), (1, 1000), (100, 200)):
        report(f"{cases} in order", replay, repeats=repeats, cases=cases)
    report("20 medians only", replay, repeats=500, form="medians only")
    report("20 in stretches", replay, repeats=500, layout=in_stretches)
    report("mean and noise", replay_one_process, with_noise=True)
    report("one value", replay_one_process, with_noise=False)
