"""What a reader provides, and the parts that all readers build their cases from."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import PureWindowsPath
from typing import Any, Protocol

from headrace._results.case import Case
from headrace._results.errors import InputError
from headrace._results.project import Commit, Project
from headrace._results.trial import Measurement, Metric, Summary, Trial

Document = dict[str, Any]


_YEARS = range(1971, 9999)  # A clock that was never set gives 1970.


@dataclass(frozen=True)
class Provenance:
    """When a file was recorded and from what, as far as it says. The fields are `Run`'s or `Origin`'s."""

    started: datetime | None = None
    project: Project | None = None
    file: str | None = None
    commit: Commit | None = None
    python: str | None = None


class Reader(Protocol):
    """A reader trusts the shape of its document: what that raises is reported as damage."""

    def recognises(self, document: Document, /) -> bool: ...

    def hardware(self, document: Document, /) -> Mapping[str, object]:
        """What must agree for two files to be compared. Empty values are dropped."""

    def provenance(self, document: Document, /) -> Provenance: ...

    def cases(self, document: Document, /) -> Iterable[Case]: ...


def first_benchmark(document: Document) -> Document:
    benchmarks = document.get("benchmarks")
    return (
        benchmarks[0]
        if isinstance(benchmarks, list) and benchmarks and isinstance(benchmarks[0], dict)
        else {}
    )


def refuse_newer(tool: str, major: int, newest: int) -> None:
    if major > newest:
        raise InputError(
            f"{tool}'s format version {major} is too new: Headrace reads up to {newest}; upgrade it"
        )


def date_of(text: Any, zone: tzinfo | None = None) -> datetime | None:
    """Parses an ISO 8601 date, in `zone` if it has none. A bad one gives None: the figures still hold."""
    try:
        date = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
    if date.year not in _YEARS:
        return None
    return date if date.tzinfo else date.replace(tzinfo=zone)


def text_of(value: Any) -> str | None:
    return value if value and isinstance(value, str) else None


def program_name(path: Any) -> str | None:
    """The last part of a Linux or Windows path. The folder differs from build to build."""
    return PureWindowsPath(text_of(path) or "").name or None


def finite(value: Any) -> float | None:
    """The number, or None for the null, NaN or infinity that tools write when they have no figure."""
    return None if value is None or not math.isfinite(number := float(value)) else number


def metrics(figures: Mapping[str, tuple[Any, str]]) -> dict[str, Metric]:
    """Builds metrics from each name's value and unit, leaving out those that have no value."""
    known = ((name, finite(value), unit) for name, (value, unit) in figures.items())
    return {name: Metric(value=value, unit=unit) for name, value, unit in known if value is not None}


def timed_trial(
    mean: Any,
    stddev: Any = None,
    count: Any = None,
    *,
    name: str = "time",
    samples: Sequence[float] | None = None,
    **fields: Any,
) -> Trial:
    """A trial with the tool's own figures, in seconds. `fields` are the trial's other ones."""
    seconds = finite(mean)
    if seconds is None or seconds <= 0:
        return Trial(
            status="skipped",
            reason="the file gives no time for it" if seconds is None else f"its time is {seconds:g}",
        )
    summary = Summary(mean=seconds, stddev=finite(stddev), count=count or None)
    # The figures do not depend on the samples, so a list that was trimmed or holds a zero is merely dropped.
    usable = samples and all(isinstance(sample, int | float) and sample > 0 for sample in samples)
    kept = list(samples) if samples and usable else [seconds]
    return Trial(status="ok", measurements=[Measurement(name=name, samples=kept, summary=summary)], **fields)
