"""The time and the memory that a tuning may use, as users write them."""

import math
import re
from dataclasses import dataclass

from headrace._results.errors import InputError

_NUMBER = r"\s*(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)\s*"
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("i", 1024), ("ib", 1024))
}


@dataclass(frozen=True)
class Limits:
    seconds: float = math.inf
    memory: float = math.inf
    cuts_short: bool = False
    """Whether a trial is ended when the time is up, and not finished."""


def parse_limits(budget: float | str | None, max_memory: float | str | None) -> Limits:
    return Limits(
        _amount("--budget", budget, _SECONDS, "seconds, or a time such as 5min"),
        _amount("--max-memory", max_memory, _BYTES, "a size such as 500MB or 2GiB"),
    )


def _amount(flag: str, given: float | str | None, units: dict[str, int], expected: str) -> float:
    if given is None:
        return math.inf
    match = re.fullmatch(_NUMBER + r"([a-z]*)\s*", str(given).lower())
    if not match or match[2] not in units or float(match[1]) == 0:
        raise InputError(f"{flag}: got {given!r}, expected {expected}")
    return float(match[1]) * units[match[2]]
