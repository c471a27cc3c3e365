"""From one median per trial to a figure with an interval, and to whether two figures differ.

Samples from one process share its luck (its memory layout, the machine's mood), so they are never pooled.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev

CONFIDENCE = 0.9
SMALLEST_DIFFERENCE = 1.02
"""Times closer than this are tied however steady they are."""
SMALLEST_UNREPEATED_DIFFERENCE = 1.25
"""The same, where one side has a single trial and so no interval."""

# With fewer than five trials even the whole range has less than 90% confidence, so the interval has to
# assume a shape: Student's t (its 95th percentile, by number of trials) on the logarithms.
_STUDENT = {2: 6.3138, 3: 2.9200, 4: 2.3534}


@dataclass(frozen=True)
class Estimate:
    """A median over trials. With a single trial there is no interval, and both ends are None."""

    value: float
    low: float | None
    high: float | None

    def clearly_below(self, other: "Estimate") -> bool:
        """Whether this is told apart from `other` and is the smaller."""
        if self.high is None or other.low is None:
            return self.value * SMALLEST_UNREPEATED_DIFFERENCE < other.value
        return self.high < other.low and self.value * SMALLEST_DIFFERENCE < other.value

    def over(self, other: "Estimate") -> "Estimate":
        """The ratio to `other`, with the widest interval that the two intervals allow."""
        if self.low is None or self.high is None or other.low is None or other.high is None:
            return Estimate(self.value / other.value, None, None)
        return Estimate(self.value / other.value, self.low / other.high, self.high / other.low)


def estimate(medians: Sequence[float]) -> Estimate:
    """The median of trials' medians, with an interval of at least 90% confidence."""
    ordered, middle, n = sorted(medians), median(medians), len(medians)
    if n == 1:
        return Estimate(middle, None, None)
    if n in _STUDENT:
        logs = [math.log(value) for value in ordered]
        centre, reach = fmean(logs), _STUDENT[n] * stdev(logs) / math.sqrt(n)
        return Estimate(middle, min(middle, math.exp(centre - reach)), max(middle, math.exp(centre + reach)))
    dropped = _droppable(n)
    return Estimate(middle, ordered[dropped], ordered[-1 - dropped])


@functools.cache
def _droppable(n: int) -> int:
    """How many of `n` values can go from each end while the rest still bracket the true median."""
    dropped, ways = 0, 1 + n
    while 1 - 2 * ways / (1 << n) >= CONFIDENCE:
        dropped += 1
        ways += math.comb(n, dropped + 1)
    return dropped
