"""From one median per trial to a figure with an interval, and to whether two figures differ.

Samples from one process share its luck (its memory layout, the machine's mood), so they are never pooled.
The interval runs between two of the trials themselves, and assumes nothing about the shape of the noise.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

_CONFIDENCE = 0.9
_SMALLEST_DIFFERENCE = 1.02
# Two ranges of a few trials often miss each other by chance, so a difference must also be this large.
_SMALLEST_DIFFERENCE_BY_TRIALS = {1: 1.25, 2: 1.15, 3: 1.10, 4: 1.05}


@dataclass(frozen=True)
class Estimate:
    """A median over trials. With a single trial there is no interval, and both ends are None."""

    value: float
    low: float | None
    high: float | None
    trials: int

    @property
    def confidence(self) -> float:
        """The chance that such an interval holds the true median: 90% or more from five trials on."""
        return _bracket(self.trials)[1]

    def clearly_below(self, other: "Estimate") -> bool:
        """Whether this is told apart from `other` and is the smaller."""
        least = _SMALLEST_DIFFERENCE_BY_TRIALS.get(min(self.trials, other.trials), _SMALLEST_DIFFERENCE)
        return (self.high or self.value) < (other.low or other.value) and self.value * least < other.value

    def over(self, other: "Estimate") -> "Estimate":
        """The ratio to `other`, with the widest interval that the two intervals allow."""
        low = self.low and other.high and self.low / other.high
        high = self.high and other.low and self.high / other.low
        return Estimate(self.value / other.value, low, high, min(self.trials, other.trials))

    def per(self, amount: float) -> "Estimate":
        low, high = self.low and self.low / amount, self.high and self.high / amount
        return Estimate(self.value / amount, low, high, self.trials)

    def inverse(self) -> "Estimate":
        return Estimate(1 / self.value, self.high and 1 / self.high, self.low and 1 / self.low, self.trials)


def estimate(medians: Sequence[float]) -> Estimate:
    """The median of trials' medians, with the narrowest interval that reaches 90%, or else their range."""
    ordered, trials = sorted(medians), len(medians)
    if trials == 1:
        return Estimate(ordered[0], None, None, trials)
    dropped = _bracket(trials)[0]
    return Estimate(median(ordered), ordered[dropped], ordered[-1 - dropped], trials)


def standard_deviation(samples: Sequence[float]) -> float | None:
    """The sample standard deviation, in floats: `statistics.stdev` is too slow for 100,000 cases."""
    count = len(samples)
    return (
        math.dist(samples, [math.fsum(samples) / count] * count) / math.sqrt(count - 1) if count > 1 else None
    )


@functools.cache
def _bracket(trials: int) -> tuple[int, float]:
    """How many trials to drop from each end, and the confidence that leaves.

    Each trial falls below the true median as a fair coin falls heads, so the chance is binomial.
    """
    dropped, misses, outcomes = 0, 2, 1 << trials
    while 1 - (more := misses + 2 * math.comb(trials, dropped + 1)) / outcomes >= _CONFIDENCE:
        dropped, misses = dropped + 1, more
    return dropped, 1 - misses / outcomes
