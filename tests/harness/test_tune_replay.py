"""Recorded noise over known surfaces, replayed through `tune`'s decisions. `pytest -s` prints the rates."""

import json
import math
import os
import random
from itertools import count, product
from pathlib import Path
from statistics import median

import pytest

from headrace._harness.executor import TrialSpec
from headrace._harness.process import Launch
from headrace._harness.target import Target
from headrace._harness.tuning.tuner import Tuner, TuningContext
from headrace._results.case import Case
from headrace._results.trial import Measurement, Trial

SERIES = [
    [median(json.loads(line)) for line in path.read_text().splitlines()]
    for path in sorted((Path(__file__).parents[1] / "noise").glob("*.jsonl"))
]
RUNS = int(os.environ.get("TUNE_REPLAY_RUNS", "12"))


def saturating(chance):
    cores, overhead, stall = (
        chance.choice([3, 4, 6, 8, 12]),
        chance.uniform(0.01, 0.05),
        chance.uniform(0.2, 1),
    )
    return [
        ({"workers": w, "buffer": b}, (max(cores / w, 1) + overhead * max(w - cores, 0)) * (1 + stall / b))
        for w, b in product([1, 2, 3, 4, 6, 8, 12, 16, 24, 32], [1, 2, 4, 8, 16, 32])
    ]


def bowl(chance):
    x, y, a, b = *(chance.uniform(0, 7) for _ in "xy"), *(chance.uniform(0.01, 0.06) for _ in "ab")
    return [
        ({"x": 2**i, "y": 2**j}, 1 + a * (i - x) ** 2 + b * (j - y) ** 2)
        for i, j in product(range(8), repeat=2)
    ]


def libraries(chance):
    own = {
        name: (math.exp(chance.uniform(0, 0.7)), chance.uniform(0, 3), chance.uniform(0, 0.3))
        for name in "abcde"
    }
    return [
        (
            {"library": name, "workers": 2**i, "buffer": b},
            speed * (1 + 0.1 * (i - best) ** 2) * (1 + stall / b),
        )
        for (name, (speed, best, stall)), i, b in product(own.items(), range(4), [1, 2, 4])
    ]


def rugged(chance):
    """No setting says anything about its neighbours."""
    return [({"x": i, "y": j}, 3 ** chance.random()) for i, j in product(range(10), range(6))]


def needle(chance):
    """As rugged, with one setting at least 10% ahead of all the others."""
    best = chance.randrange(60)
    return [({"x": i // 6, "y": i % 6}, 1 if i == best else chance.uniform(1.1, 2)) for i in range(60)]


class Recording:
    """An executor whose every trial is the next recorded process, times the setting's true time."""

    def __init__(self, surface, series, start, trial=lambda spec: {}):
        self.surface, self.trial, self.now = surface, trial, 0.0
        self.noise = (series[index % len(series)] for index in count(start))

    def run(self, specs, on_start):
        for spec in specs:
            on_start(spec)
            self.now += 1
            samples = [next(self.noise) * self.surface[spec.case][1]]
            fields = {"status": "ok", "measurements": [Measurement(name="time", samples=samples)]}
            yield spec, Trial(round=spec.round, **fields | self.trial(spec))


def tune(surface, series=(1.0,), chance=None, budget=math.inf, max_memory=math.inf, trial=lambda spec: {}):
    chance = chance or random.Random(0)
    cases = [Case(benchmark="b", knobs=knobs) for knobs, _ in surface]
    specs = [TrialSpec(index, Target("b", "b"), {}, case.knobs, Launch()) for index, case in enumerate(cases)]
    executor = Recording(surface, series, chance.randrange(len(series)), trial)
    context = TuningContext(cases, executor, lambda _: None, lambda: executor.now, chance, max_memory)
    return Tuner(context, specs, specs[0]).choose(budget), cases


@pytest.mark.parametrize(
    ("kind", "least"), [(saturating, 0.9), (bowl, 0.9), (libraries, 0.9), (rugged, 0.8), (needle, 0.7)]
)
def test_the_winner_is_within_five_percent_for_a_third_of_the_trials(kind, least):
    chance, found = random.Random(kind.__name__), 0
    for run in range(RUNS):
        surface = kind(chance)
        choice, cases = tune(surface, SERIES[run % len(SERIES)], chance)
        assert choice.trials == sum(len(case.trials) for case in cases) <= 5 * len(surface) / 3
        truth = next(seconds for knobs, seconds in surface if knobs == choice.best.knobs)
        found += truth <= 1.05 * min(seconds for _, seconds in surface)
    print(f"\n{kind.__name__}: {found / RUNS:.1%} of {RUNS}")
    assert found / RUNS >= least


def line(*times):
    return [({"workers": workers}, seconds) for workers, seconds in enumerate(times, 1)]


def test_clear_losers_are_dropped_and_the_gain_comes_from_fresh_trials():
    choice, cases = tune(line(4, 9, 1, 9))
    assert choice.best.knobs == {"workers": 3}
    assert [len(case.trials) for case in cases[1::2]] == [2, 2]
    assert choice.best.trials == cases[2].trials[-3:]
    assert len(cases[2].trials) > 3
    assert choice.gain.value == pytest.approx(4)


def test_of_ties_the_least_memory_wins_and_then_the_smallest_knobs():
    surface = line(3, 2, 1, 1, 1, 1)
    assert tune(surface)[0].best.knobs == {"workers": 3}
    frugal = tune(surface, trial=lambda spec: {"peak_memory": 100 if spec.knobs["workers"] == 5 else 200})
    assert frugal[0].best.knobs == {"workers": 5}


def test_too_much_memory_rules_a_setting_out():
    def memory(spec):
        return {"peak_memory": spec.knobs["workers"] * 10**8}

    assert tune(line(4, 3, 2, 1), max_memory=2.5e8, trial=memory)[0].best.knobs == {"workers": 2}
    choice, _ = tune(line(4, 3, 2, 1), max_memory=1, trial=memory)
    assert choice.best is None
    assert "the least took 100 MB" in choice.remark


def test_an_unranked_setting_never_wins():
    def fastest(spec):
        return {"unranked": ["it keeps its results"]} if spec.knobs["workers"] == 3 else {}

    assert tune(line(4, 2, 1), trial=fastest)[0].best.knobs == {"workers": 2}
    choice, _ = tune(line(4, 2), trial=lambda spec: {"unranked": ["it keeps its results"]})
    assert (choice.best, choice.remark) == (None, "No tried setting can be ranked: it keeps its results")


def test_a_winner_that_goes_wrong_later_makes_way():
    def late(spec):
        return {"status": "wrong"} if spec.knobs["workers"] == 3 and spec.round == 3 else {}

    assert tune(line(4, 2, 1), trial=late)[0].best.knobs == {"workers": 2}


@pytest.mark.parametrize("budget", [0.5, 2, 5, 20, 50])
def test_the_budget_is_kept_but_for_the_first_trial(budget):
    choice, _ = tune(bowl(random.Random(1)), budget=budget)
    assert 1 <= choice.trials <= max(budget, 1)
    assert choice.best
    assert choice.fresh == (budget > 2)
    assert "budget ended" in choice.remark
