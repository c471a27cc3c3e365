"""Student's t distribution, for whole degrees of freedom."""

import functools
import math

MOST_FREEDOM = 200
"""More count as this many, which errs on the side of caution and keeps the series short."""


def critical_value(tail: float, freedom: float) -> float:
    """The value that t exceeds with probability `tail`. Degrees of freedom are rounded down."""
    return _critical_value(tail, (int(freedom + 1e-9) or 1) if freedom < MOST_FREEDOM else MOST_FREEDOM)


@functools.lru_cache(maxsize=4 * MOST_FREEDOM)
def _critical_value(tail: float, freedom: int) -> float:
    low, high = 0.0, math.pi / 2
    while low < (angle := (low + high) / 2) < high:
        low, high = (angle, high) if _within(angle, freedom) < 1 - 2 * tail else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _within(angle: float, freedom: int) -> float:
    """The chance that |t| is below √freedom · tan(angle): a finite series in powers of the cosine."""
    odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine if odd else 1.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return (angle + series) * 2 / math.pi if odd else series
