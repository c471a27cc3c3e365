"""Whether a row that got no verdict of `slower` still looks too slow for a gate to pass.

"Much slower" is `MUCH_SLOWER`, or the threshold if that is larger, beyond what the probe excuses. A row is
suspect if:

- its best process and its fastest sample are both much slower
- its ratio is much more than the median row's worst process over its best
- only the noise of other rows keeps it from being `slower`
- it is compared by medians, and its mean is much slower by over three standard errors
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from headrace._results.comparison.pair import Judgement, Pair, Side

MUCH_SLOWER = 1.25
_WIDEST_SWING = 2.0  # Rows that are noisier than this by their nature say nothing about the machine.
_STANDARD_ERRORS = 3.0  # A mean moves by about √k of them for k outliers, so a few never reach this.


def typical_swing(pairs: Sequence[Pair]) -> float:
    """How far the machine's speed jumps within a run: the median row's worst process over its best."""
    old = [_swing(pair.old) for pair in pairs]
    # Among fewer rows, the median new one could be the very row that has become erratic.
    new = [_swing(pair.new) for pair in pairs] if len(pairs) > 2 else []
    return min(max(median(old or [1.0]), median(new or [1.0])), _WIDEST_SWING)


def suspicion(pair: Pair, drift: float, swing: float) -> str | None:
    """A sentence on why an inconclusive pair of costs looks much slower, or None if it does not."""
    limit = _limit(pair) * drift
    if pair.new.value > pair.old.value * max(limit, MUCH_SLOWER * drift * swing):
        return f"It looks much {pair.worse}."
    # A slow spell moves a median easily, but the best process only if it covers them all. Even then it
    # seldom covers all their samples, as slower code does.
    if min(pair.new.figures) > min(pair.old.figures) * limit and _at_best(pair) > limit:
        return f"It looks much {pair.worse}, even at its best."
    return None


def has_slow_tail(pair: Pair) -> bool:
    """For a pair compared by medians: whether its mean is much slower, by more than a few outliers."""
    old, new = pair.old.spoilt, pair.new.spoilt
    if not old or not new or new.mean <= old.mean * _limit(pair):
        return False
    error = math.hypot(*((side.stddev or 0.0) / math.sqrt(side.count or 1) for side in (old, new)))
    return new.mean - old.mean * max(1.0, pair.new.value / pair.old.value) > _STANDARD_ERRORS * error


def doubting_direction(pair: Pair, found: Judgement) -> Judgement:
    """Marks a metric's fall as suspect while nobody has said that less of it is better."""
    if pair.has_known_direction:
        return found
    is_far_lower = pair.old.value - pair.new.value > abs(pair.old.value) * (1 - 1 / _limit(pair))
    if found.verdict == "faster" or (found.verdict == "inconclusive" and is_far_lower):
        name = pair.measurement
        advice = (
            "It fell, and its unit does not say whether that is good; "
            f"on the command line, choose with --metric {name}:higher or --metric {name}:lower."
        )
        return replace(found, advice=advice, suspect=True)
    return found


def _limit(pair: Pair) -> float:
    return max(MUCH_SLOWER, 1 + pair.threshold)


def _swing(side: Side) -> float:
    return max(side.figures) / min(side.figures)


def _at_best(pair: Pair) -> float:
    """New over old for the fastest samples, or the best processes where the samples are not at hand."""
    if pair.old.fastest and pair.new.fastest:
        return pair.new.fastest / pair.old.fastest
    return min(pair.new.figures) / min(pair.old.figures)
