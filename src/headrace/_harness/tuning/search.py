"""Which settings to try next, and which has won. It runs nothing itself.

It opens with one trial each of a random half of the grid, in which every value of every knob occurs. From
then on the six settings most likely to be the best run next, and those clearly behind after two trials are
dropped. Near ties go to the least memory, then the least CPU time, then the smallest knobs.
"""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from headrace._harness.tuning.surface import Belief, Surface

FRESH_TRIALS = 3
"""Of the winner and of the defaults, afterwards."""

_SHARE_OF_SWEEP = 5 / 3  # Trials per setting: a third of five rounds.
_SMALL_GRID_EXTRA = 34  # A small grid gets up to three trials a setting, but no more than this beyond one.
_MOST_TRIALS = 400  # The model's cost grows with the cube of this.
_OPENING_SHARE, _MOST_OPENING = 0.5, 60
_BATCH = 6
_OPTIMISM = 2.0  # Standard deviations.
_TIE = math.log(1.015)


class Search:
    """A race among the knob settings of one workload, which are known by their index."""

    def __init__(self, settings: Sequence[Mapping[str, Any]], chance: random.Random) -> None:
        count = len(settings)
        share = int(count * _SHARE_OF_SWEEP) - 2 * FRESH_TRIALS
        self.allowance = min(max(share, min(3 * count, count + _SMALL_GRID_EXTRA)), _MOST_TRIALS)
        self.spent = 0
        self._settings, self._surface, self._chance = settings, Surface(settings), chance
        self._tried: list[int] = []
        self._logs: list[float] = []
        self._running = np.ones(count, bool)

    def record(self, setting: int, seconds: float | None) -> None:
        """Take in a trial's time. None takes the setting out of the race."""
        self.spent += 1
        if seconds is None:
            self._running[setting] = False
        else:
            self._tried.append(setting)
            self._logs.append(math.log(seconds))

    def next_batch(self) -> list[int]:
        """The settings that might yet be the best, the likeliest first. Empty when the race is over."""
        left = self.allowance - self.spent
        if self._running.sum() < 2 or left <= 0:
            return []
        if not self._tried:
            return self._opening()[:left]
        belief, counts = self._belief(), np.bincount(self._tried, minlength=len(self._running))
        hope = np.where(self._running, belief.mean - _OPTIMISM * belief.spread, np.inf)
        best = self._leader(belief)
        bar = math.inf if best is None else belief.mean[best] + _OPTIMISM * belief.spread[best]
        # One bad trial may be the machine's fault, so while trials are left, only two make a clear loser.
        rivals = [int(i) for i in np.argsort(hope) if self._running[i] and (hope[i] < bar or counts[i] < 2)]
        if rivals == [best] and counts[best] >= 2:
            return []
        return rivals[: min(_BATCH, left)]

    def leaders(self) -> list[int]:
        """The best of the settings that were tried, and those that tie with it."""
        if self._running.sum() == 1:  # It has won, tried or not.
            return [int(self._running.argmax())]
        if not self._tried:
            return []
        belief = self._belief()
        if (best := self._leader(belief)) is None:
            return []
        safe = belief.mean + belief.spread
        tied = [
            index for index in set(self._tried) if self._running[index] and safe[index] < safe[best] + _TIE
        ]
        return sorted(tied, key=lambda index: safe[index])

    def _belief(self) -> Belief:
        return self._surface.belief(self._tried, self._logs)

    def _leader(self, belief: Belief) -> int | None:
        tried = [index for index in set(self._tried) if self._running[index]]
        return min(tried, key=lambda index: belief.mean[index] + belief.spread[index], default=None)

    def _opening(self) -> list[int]:
        """A random half of the grid, ordered so that every value of every knob comes early."""
        order = [int(index) for index in np.flatnonzero(self._running)]
        self._chance.shuffle(order)
        seen: set[tuple[str, str]] = set()
        novel = []
        for index in order:
            values = {(name, repr(value)) for name, value in self._settings[index].items()}
            if not values <= seen:
                novel.append(index)
                seen |= values
        count = max(len(novel), min(math.ceil(len(order) * _OPENING_SHARE), _MOST_OPENING))
        return list(dict.fromkeys(novel + order))[:count]
