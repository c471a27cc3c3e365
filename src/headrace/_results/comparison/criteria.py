"""What to compare, and how large a change matters."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, get_args

from headrace._results.case import Case
from headrace._results.comparison.pair import Better, Verdict
from headrace._results.errors import InputError

DEFAULT_THRESHOLD = 0.05


@dataclass(frozen=True)
class Criteria:
    """`benchmarks` and `axes` choose the cases that count; `verdicts` only chooses the rows to show."""

    threshold: float = DEFAULT_THRESHOLD
    thresholds: dict[str, float] = field(default_factory=dict)
    """By a benchmark's name or a pattern for it. The last that matches holds."""
    benchmarks: tuple[str, ...] = ()
    axes: Mapping[str, frozenset[str]] = field(default_factory=dict)
    verdicts: frozenset[str] = frozenset()
    metric: str | None = None
    ignore_devices: bool = False
    allow_undecided: bool = False
    """Whether a gate that cannot decide passes."""
    better: Better | None = None
    """Which way `metric` improves, where the user has said."""

    def threshold_for(self, benchmark: str) -> float:
        for pattern, threshold in reversed(self.thresholds.items()):
            if _is_named(benchmark, pattern):
                return threshold
        return self.threshold

    def admits(self, case: Case) -> bool:
        if self.benchmarks and not any(_is_named(case.benchmark, pattern) for pattern in self.benchmarks):
            return False
        return not self.axes or all(_has_value(case, name, texts) for name, texts in self.axes.items())

    def check(self, cases: list[Case]) -> None:
        """Refuse a name that matches nothing: misspelt, it would silently open or tighten the gate."""
        names = list(dict.fromkeys(case.benchmark for case in cases))
        for option, patterns in (("--benchmark", self.benchmarks), ("--threshold", self.thresholds)):
            for pattern in patterns:
                if not any(_is_named(name, pattern) for name in names):
                    raise InputError(
                        f"{option}: no benchmark matches {pattern!r}; there are {first_few(names)}"
                    )
        for axis, texts in self.axes.items():
            if not any(_has_value(case, axis, texts) for case in cases):
                known = (f"{name}={_text(value)}" for case in cases for name, value in case.params.items())
                raise InputError(
                    f"--axis: no case has {axis}={min(texts)}; there are {first_few(known) or 'no axes'}"
                )
        if cases and not any(map(self.admits, cases)):
            raise InputError("no case passes all of --benchmark and --axis together; drop one of them")


def parse_criteria(
    *,
    thresholds: Iterable[str] = (),
    benchmarks: Iterable[str] = (),
    axes: Iterable[str] = (),
    verdicts: Iterable[str] = (),
    metric: str | None = None,
    ignore_devices: bool = False,
    allow_undecided: bool = False,
) -> Criteria:
    """Parses the text of the flags, such as "5%" and "sort=10%" for thresholds and "n=10,20" for axes."""
    general, by_name = DEFAULT_THRESHOLD, {}
    for text in thresholds:
        name, _, percentage = text.rpartition("=")
        if name:
            by_name[name] = _fraction(percentage, text)
        else:
            general = _fraction(percentage, text)
    values: dict[str, frozenset[str]] = {}
    for text in axes:
        name, has_value, listed = text.partition("=")
        if not name or not has_value:
            raise InputError(f"--axis: got {text!r}, expected NAME=VALUES")
        values[name] = values.get(name, frozenset()) | {listed, *listed.split(",")}
    shown = frozenset(verdict for text in verdicts for verdict in text.split(","))
    if unknown := shown - set(get_args(Verdict)):
        raise InputError(f"--verdict: got {min(unknown)!r}, expected {', '.join(get_args(Verdict))}")
    metric, better = _with_direction(metric)
    return Criteria(
        general, by_name, tuple(benchmarks), values, shown, metric, ignore_devices, allow_undecided, better
    )


def first_few(names: Iterable[str], most: int = 12) -> str:
    """The first few of `names`, for a message."""
    distinct = list(dict.fromkeys(names))
    listed = ", ".join(distinct[:most])
    return f"{listed} and {len(distinct) - most:,} more" if len(distinct) > most else listed


def _with_direction(metric: str | None) -> tuple[str | None, Better | None]:
    """Splits text such as "hit_rate:higher" into the metric and the way in which it improves."""
    for better in get_args(Better):
        if metric and metric.endswith(f":{better}"):
            return metric.removesuffix(f":{better}"), better
    return metric, None


def _fraction(percentage: str, given: str) -> float:
    try:
        number = float(percentage.strip().removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise InputError(f"--threshold: got {given!r}, expected a percentage such as 5% or BENCHMARK=10%")
    return number / 100


def _is_named(benchmark: str, pattern: str) -> bool:
    return benchmark == pattern or fnmatchcase(benchmark, pattern)  # Names such as sort[10] are common.


def _has_value(case: Case, axis: str, texts: frozenset[str]) -> bool:
    for name, value in case.params.items():
        if name.replace("-", "_") == axis.replace("-", "_"):
            if type(value) in (int, float):
                return any(_is_number(text, value) for text in texts)
            spellings = {_text(value), str(value)}
            if isinstance(value, list):
                spellings |= {separator.join(map(str, value)) for separator in "x,"}
            return not spellings.isdisjoint(texts)
    return False


def _is_number(text: str, value: float) -> bool:
    """Whether the text is this number, however it is spelt.

    A tool that adds up its steps writes 0.0003 as 0.00030000000000000003.
    """
    try:
        number = float(text)
    except ValueError:
        return False
    close = isinstance(value, float) and math.isclose(number, value, rel_tol=1e-14)
    return close or number == value or text == str(value)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "none" if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
