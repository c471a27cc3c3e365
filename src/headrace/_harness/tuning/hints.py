"""What is known about the settings of a tuning, beside what its trials show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Hints:
    likely: Sequence[Mapping[str, Any]] = ()
    """Settings that may well win. Under a budget they run right after the defaults, in this order."""
    handicap: Callable[[Mapping[str, Any]], float] = lambda _: 1.0
    """A factor on a setting's time, for a cost that trials do not see. It chooses, and is never reported."""


NO_HINTS = Hints()
