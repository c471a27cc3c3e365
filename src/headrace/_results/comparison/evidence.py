"""How noisy a pair is, and so how far its ratio may be from the truth. All of it is in logarithms.

Runs recorded one after the other differ by more than their number of trials suggests, because the machine
drifts between them. So each side's error has a part that no number of trials shrinks.
"""

import math
from dataclasses import dataclass

from headrace._results.comparison.pair import Side
from headrace._results.comparison.student import MOST_FREEDOM, critical_value

_DRIFT_VARIANCE = 0.25  # As a share of the variance within a run.
_FARTHEST = 100.0  # A reach is cut off here, so that the ends of an interval stay finite.


@dataclass(frozen=True, slots=True)
class Noise:
    """One side's scatter: among its processes, or else among the samples of its only one."""

    variance: float
    count: int
    freedom: int

    def with_count(self, count: int) -> "Noise":
        """What to expect from a longer recording."""
        return self if count <= self.count else Noise(self.variance, count, max(self.freedom, count - 1))


def noise_of(side: Side) -> Noise | None:
    """Measures the scatter of positive figures. A lone value gives None."""
    if (count := len(side.figures)) > 1:
        logs = list(map(math.log, side.figures))
        return Noise(math.dist(logs, [sum(logs) / count] * count) ** 2 / (count - 1), count, count - 1)
    summary = side.summary
    if summary is None or summary.stddev is None or summary.count == 1:
        return None
    variance = math.log1p((summary.stddev / summary.mean) ** 2)  # As for a log-normal distribution.
    return Noise(variance, summary.count or 1, summary.count - 1 if summary.count else MOST_FREEDOM)


def reach(old: Noise, new: Noise, tail: float, least_variance: float = 0.0) -> float:
    """How far chance moves the log ratio to one side with probability `tail`, by Welch's t."""
    before, after = old.variance, new.variance
    if least_variance:
        before, after = max(before, least_variance), max(after, least_variance)
    before *= 1 / old.count + _DRIFT_VARIANCE
    after *= 1 / new.count + _DRIFT_VARIANCE
    if not (total := before + after):
        return 0.0
    freedom = 1 / ((before / total) ** 2 / old.freedom + (after / total) ** 2 / new.freedom)
    return min(critical_value(tail, freedom) * math.sqrt(total), _FARTHEST)
