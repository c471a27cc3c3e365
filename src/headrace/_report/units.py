"""Numbers at a readable size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from headrace._results.statistics import Estimate

_TIMES = [(1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1.0, "s")]
_PREFIXES = [(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "G"), (1e12, "T")]
_ROUNDS_TO_ONE = 0.99951  # So that 0.9999 s reads 1.00 s, and not 1,000 ms.


@dataclass(frozen=True)
class Scale:
    """One unit for a whole column, so that its numbers can be compared by eye."""

    factor: float
    unit: str

    def __call__(self, value: float) -> str:
        return number(value / self.factor)


def scale_for(values: Iterable[float], unit: str) -> Scale:
    """The largest multiple of `unit` in which the smallest value is at least one."""
    sizes = [abs(value) for value in values if value] or [1.0]
    if unit == "s":
        steps = _TIMES
    elif unit in ("B", "B/s"):
        steps = [(factor, prefix + unit) for factor, prefix in _PREFIXES]
    elif unit.endswith("/s"):  # 25,000 images/s reads better than 25.0 k images/s.
        steps = [(factor, f"{prefix} {unit}".strip()) for factor, prefix in _PREFIXES if prefix != "k"]
    else:
        steps = [(1.0, unit)]
    least = max(min(sizes), max(sizes) / 1e4)  # Where values are far apart, the small ones get decimals.
    for factor, name in reversed(steps):
        if least >= factor * _ROUNDS_TO_ONE:
            return Scale(factor, name)
    return Scale(*steps[0])


def quantity(value: float, unit: str) -> str:
    """A value in its most readable unit, such as 1.50 ms."""
    scale = scale_for([value], unit)
    return f"{scale(value)} {scale.unit}".strip()


def number(value: float) -> str:
    """At least three significant digits, and every digit before the point."""
    if value == 0:
        return "0"
    if not 1e-3 <= abs(value) < 1e12:
        return f"{value:.2e}"
    if 1 <= value < 999:  # Most are, and a large table notices the shortcut.
        return f"{value:.2f}" if value < 9.995 else f"{value:.1f}" if value < 99.95 else f"{value:.0f}"
    rounded = float(f"{value:.3g}")  # 9.996 has become 10.0, and needs a decimal less.
    if abs(rounded) < 0.1:
        return str(rounded)
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def span(ratio: Estimate) -> str:
    """A ratio's interval in brackets, if it has one."""
    return f"({number(ratio.low)}–{number(ratio.high)})" if ratio.low and ratio.high else ""


def times(ratio: Estimate) -> str:
    """Such as 1.55× (1.52–1.56)."""
    return f"{number(ratio.value)}× {span(ratio)}".strip()


def duration(seconds: float) -> str:
    """Like a clock: 0:07, 12:30, 1:05:00."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def roughly(seconds: float) -> str:
    """An estimate, in words: about 40 seconds, about 3 minutes, about 2.5 hours."""
    if seconds < 90:
        return f"about {max(round(seconds / 5), 1) * 5} seconds"
    if seconds < 90 * 60:
        return f"about {round(seconds / 60)} minutes"
    return f"about {seconds / 3600:,.1f} hours"
