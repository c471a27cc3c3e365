"""The axes of a figure: where a value lies, and where the ticks are."""

import math
from collections.abc import Iterable

from headrace._report.views.parts import Json

_PADDING = 0.05
_MOST_TICKS = 6


class Axis:
    """One of Plotly's axes, fitted to the values on it unless it has a range of its own."""

    def __init__(self, settings: Json, values: Iterable[float], *, is_upright: bool, is_padded: bool) -> None:
        self.settings = settings
        self._is_upright = is_upright
        self._is_logarithmic = settings.get("type") == "log"
        places = [self._linear(value) for value in values if value > 0 or not self._is_logarithmic] or [0]
        from_zero = settings.get("rangemode") == "tozero"
        low, high = min(*places, 0) if from_zero else min(places), max(places)
        padding = (high - low) * _PADDING * is_padded if high > low else abs(high) / 2 or 1
        fitted = (low if from_zero and low == 0 else low - padding, high + padding)
        self._start, self._end = settings.get("range", fitted)

    def share(self, value: float) -> float:
        """From 0 at the left or the top to 1. What lies beyond an edge is put on it."""
        share = min(1.0, max(0.0, (self._linear(value) - self._start) / (self._end - self._start)))
        return float(1 - share if self._is_upright else share)

    def __call__(self, value: float) -> str:
        return f"{self.share(value):.2%}"

    def ticks(self) -> list[tuple[float, str]]:
        if "tickvals" in self.settings:
            return list(zip(self.settings["tickvals"], self.settings["ticktext"], strict=True))
        low, high = sorted((self._start, self._end))
        if self.settings.get("showticklabels") is False:
            return [(row, "") for row in range(math.ceil(low), math.floor(high) + 1)]
        if not self._is_logarithmic:
            values = _round_numbers(low, high)
        elif high - low >= 2:
            values = [10**power for power in _round_numbers(low, high, least_step=1)]
        else:
            values = [value for value in _round_numbers(10**low, 10**high) if value > 0]
        return [(value, f"{value:,.10g}") for value in values]

    def _linear(self, value: float) -> float:
        if not self._is_logarithmic:
            return value
        return math.log10(value) if value > 0 else -math.inf


def _round_numbers(low: float, high: float, least_step: float = 0) -> list[float]:
    """The multiples between the two of a step such as 1, 2, 5 or 10."""
    rough = (high - low) / _MOST_TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    step = max(least_step, next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough))
    return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
