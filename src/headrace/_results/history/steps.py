"""Where a series of commits changes its level.

A busy machine only ever slows a process, often for many processes on end. So a commit counts by its fast
trials, a slow commit is weaker evidence than a fast one, and a short slow stretch is no step if other trials
of the series reach that level too. On a crowded machine the slow state is the usual one, and a fast trial the
accident, so such a series is searched upside down. All sums are on logarithms, so that sizes are ratios.

A step must exceed the threshold and three standard deviations of the noise.
The probe must not explain it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

_LEAST_NOISE = 0.005
_MOST_LEVELS = 128
# Costs, in standard deviations of a commit's distance from its level.
_STEP_COST, _MOST_COST_IF_SLOW, _MOST_COST_IF_FAST = 9.0, 5.0, 8.0
_LEAST_SIZE = 3.0
"""Of a step, in standard deviations. A machine drifts by less than that."""
_LONGEST_SPELL = 35
"""In processes. A slow stretch that outlasts this is a step, however noisy the series."""
_SPELL_SHARE = 0.04
"""A level that this share of the other trials reach is one that the machine can cause."""
_LONGEST_BUMP, _DISTURBED = 9, 0.05
"""A slow stretch that ends within so many commits is put down to any machine that slows trials by so much."""
_LEAST_TO_CHOOSE, _STEADIER = 6, 1.5
"""From so many commits on, slow trials are used if they vary so many times less than the fast ones."""
_REACH = 8
"""How many commits a step may move when it is placed."""
_DOUBT = 3.0
"""A place whose log-likelihood is within this of the best cannot be ruled out."""


@dataclass(frozen=True)
class Shift:
    """A change of level. Its places index the commits."""

    place: int
    """The first at the new level."""
    last_old: int
    first_new: int
    """The nearest commits that are clearly at each level. Any between them were too noisy to tell."""
    old: float
    new: float


def fast_figure(trials: Sequence[float]) -> float:
    """The lowest of up to five trials. Of more it is the lowest fifth's, lest more runs look faster."""
    return sorted(trials)[(len(trials) - 1) // 5]


def steady_figures(commits: Sequence[Sequence[float]]) -> tuple[list[float], bool]:
    """A figure for each commit, and whether those are of its slow trials, since they vary much less."""
    ordered = [sorted(trials) for trials in commits]
    fast, slow = [fast_figure(own) for own in ordered], [own[~(len(own) // 4)] for own in ordered]
    if len(commits) < _LEAST_TO_CHOOSE:
        return fast, False
    of_fast, of_slow = np.abs(np.diff(np.log([fast, slow]))).sum(axis=1)
    return (slow, True) if of_slow * _STEADIER < of_fast else (fast, False)


def find_shifts(commits: Sequence[Sequence[float]], threshold: float) -> list[Shift]:
    """`commits` has each one's trials, as positive costs. A change within `threshold` is no step."""
    if len(commits) < 3:
        return []
    series = _Series(commits)
    least = max(math.log1p(threshold), _LEAST_SIZE * series.noise)
    if np.ptp(series.figures) <= least:
        return []
    stretches = series.stretches()
    while series.merge_closest(stretches, least) or series.drop_spell(stretches):
        pass
    return series.shifts(stretches)


@dataclass
class _Stretch:
    """Commits at one level."""

    start: int
    end: int
    level: float


class _Series:
    def __init__(self, commits: Sequence[Sequence[float]]) -> None:
        figures, is_crowded = steady_figures(commits)
        self.sign = -1 if is_crowded else 1
        self.figures = self.sign * np.log(figures)
        self.trials = self.sign * np.log([trial for trials in commits for trial in trials])
        self.offsets = np.cumsum([0, *map(len, commits)])
        """Where each commit's trials start."""
        # From neighbours' differences, few of which span a step. The factor suits normal noise.
        differences = np.abs(np.diff(self.figures))
        between = float(np.quantile(differences, 0.4)) / 0.742
        # A few commits may agree by luck, so their noise is rounded up, and checked against their trials.
        ordered = (sorted(trials, reverse=is_crowded) for trials in commits if len(trials) > 1)
        gaps = [abs(math.log(second / first)) for first, second, *_ in ordered]
        within = float(np.median(gaps)) if gaps else 0.0
        self.noise = max(max(between, within) * (1 + 3 / len(commits)), _LEAST_NOISE)

    def stretches(self) -> list[_Stretch]:
        """The cheapest path through a grid of levels, by Viterbi's algorithm. Its time is linear."""
        width = max(self.noise / 2, float(np.ptp(self.figures)) / 1e4)
        while len(levels := np.unique(np.round(self.figures / width)) * width) > _MOST_LEVELS:
            width *= 1.5
        above = (self.figures[:, None] - levels) / max(self.noise, width)
        most_if_fast = _MOST_COST_IF_FAST if self.sign > 0 else _MOST_COST_IF_SLOW
        costs = np.abs(np.clip(above, -most_if_fast, _MOST_COST_IF_SLOW))
        totals = np.zeros(len(levels))
        best, stepped = [], []
        for cost in costs:
            best.append(int(totals.argmin()))
            after_step = totals[best[-1]] + _STEP_COST
            stepped.append(after_step < totals)
            totals = np.minimum(totals, after_step) + cost
        level, cuts = int(totals.argmin()), [len(costs)]
        for place in range(len(costs) - 1, 0, -1):
            if stepped[place][level]:
                level = best[place]
                cuts.append(place)
        return [self._stretch(start, end) for start, end in pairwise([0, *reversed(cuts)])]

    def merge_closest(self, stretches: list[_Stretch], least: float) -> bool:
        """Joins the two neighbours whose levels are closest, if they are too close for a step."""
        sizes = [abs(new.level - old.level) for old, new in pairwise(stretches)]
        if not sizes or min(sizes) > least:
            return False
        place = sizes.index(min(sizes))
        old, new = stretches[place : place + 2]
        lengths = [old.end - old.start, new.end - new.start]
        level = float(np.average([old.level, new.level], weights=lengths))
        stretches[place : place + 2] = [_Stretch(old.start, new.end, level)]
        return True

    def drop_spell(self, stretches: list[_Stretch]) -> bool:
        """Gives the shortest slow stretch that the machine could have caused to its slower neighbour."""
        excess = self._excess(stretches)
        for place, own in sorted(enumerate(stretches), key=lambda pair: pair[1].end - pair[1].start):
            neighbours = [stretches[n] for n in (place - 1, place + 1) if 0 <= n < len(stretches)]
            if self._is_spell(own, neighbours, excess):
                heir = max(neighbours, key=lambda neighbour: neighbour.level)
                heir.start, heir.end = min(heir.start, own.start), max(heir.end, own.end)
                del stretches[place]
                return True
        return False

    def _is_spell(self, own: _Stretch, neighbours: list[_Stretch], excess: _Floats) -> bool:
        first, end = self.offsets[own.start], self.offsets[own.end]
        heights = [own.level - neighbour.level for neighbour in neighbours]
        if not heights or min(heights) <= 0 or end - first > _LONGEST_SPELL:
            return False
        others = np.delete(excess, slice(first, end))
        is_brief = len(heights) == 2 and own.end - own.start <= _LONGEST_BUMP
        if is_brief and np.mean(others > _DISTURBED) >= _SPELL_SHARE:
            return True
        return any(np.mean(np.abs(others - height) < height / 4) >= _SPELL_SHARE for height in heights)

    def shifts(self, stretches: list[_Stretch]) -> list[Shift]:
        """Places each step where its trials are likeliest, given how the series' trials scatter."""
        if len(stretches) < 2:
            return []
        scatter = np.quantile(self._excess(stretches), np.linspace(0, 1, 100))
        found = []
        for old, new in pairwise(stretches):
            first, end = max(old.start, old.end - _REACH), min(new.end, new.start + _REACH)
            trials = self.trials[self.offsets[first] : self.offsets[end]]
            as_old, as_new = (self._likelihood(trials - each.level, scatter) for each in (old, new))
            scores = np.cumsum(as_old - as_new)[self.offsets[first + 1 : end] - self.offsets[first] - 1]
            possible = first + 1 + np.flatnonzero(scores > scores.max() - _DOUBT)
            old.end = new.start = first + 1 + int(scores.argmax())
            levels = math.exp(self.sign * old.level), math.exp(self.sign * new.level)
            found.append(Shift(new.start, int(possible[0]) - 1, int(possible[-1]), *levels))
        return found

    def _stretch(self, start: int, end: int) -> _Stretch:
        """Its level is the median of its commits, without those that the machine slowed."""
        figures = self.figures[start:end]
        undisturbed = figures[figures <= np.quantile(figures, 0.25) + _MOST_COST_IF_SLOW * self.noise]
        return _Stretch(start, end, float(np.median(undisturbed)))

    def _excess(self, stretches: list[_Stretch]) -> _Floats:
        """How far each trial lies above its level."""
        counts = [self.offsets[each.end] - self.offsets[each.start] for each in stretches]
        return np.asarray(self.trials - np.repeat([each.level for each in stretches], counts))

    def _likelihood(self, excess: _Floats, scatter: _Floats) -> _Floats:
        """The logarithm of a kernel density. A trial far from all others is likelier slow than fast."""
        density = np.exp(-0.5 * ((excess[:, None] - scatter) / self.noise) ** 2).mean(axis=1)
        return np.asarray(np.log(density + np.where(excess > 0, 1e-2, 1e-4)))
