"""The numbers of a case that can be compared: its times, or the metric that was asked for."""

from collections.abc import Iterable, Iterator
from statistics import median
from typing import NamedTuple

from headrace._results.case import Case, by_measurement, pooled
from headrace._results.comparison.criteria import first_few
from headrace._results.comparison.pair import Side
from headrace._results.errors import InputError
from headrace._results.trial import Measurement

_MEMORY = "memory"
_ALIASES = {"peak_memory": _MEMORY}


class Quantity(NamedTuple):
    """Only equal quantities are compared: a time per image is not a time per batch."""

    name: str
    unit: str
    per: str | None
    """None for a metric."""


def quantities(case: Case, metric: str | None, *, headline_only: bool) -> dict[Quantity, Side]:
    """The figures to compare, of a case that is ok.

    Without a `metric` they are its times, or its memory where nothing was timed.
    """
    times = {}
    for name, taken in by_measurement(case.trials).items():
        if metric is None or name == metric:
            times[Quantity(name, "s", taken[0].per)] = _time(taken)
            if headline_only:
                break
    if times:
        return times
    wanted = _MEMORY if metric is None else metric
    found = [(value, unit) for name, value, unit in _metrics(case) if name == wanted]
    if not found:
        return {}
    figures = [value for value, _ in found]
    return {Quantity(wanted, found[0][1], None): Side(median(figures), figures)}


def resolve_metric(asked: str, cases: Iterable[Case]) -> str:
    """The one measurement or metric that `asked` names or begins, so that "batch" finds "batch GPU"."""
    names: dict[str, None] = {}
    for case in cases:
        names |= dict.fromkeys(m.name for trial in case.trials for m in trial.measurements)
        names |= dict.fromkeys(name for name, _, _ in _metrics(case))
        if asked in names:
            return asked
    wanted = _plain(_ALIASES.get(asked, asked))
    found = [name for name in names if _plain(name) == wanted] or [
        name for name in names if _plain(name).startswith(wanted)
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"--metric: {asked!r} could be {first_few(found)}; give one in full")
    raise InputError(
        f"--metric: nothing is named {asked!r}; these runs have {first_few(names) or 'no figures'}"
    )


def cpu_share(case: Case, name: str) -> float:
    """The share of a measurement's time in which a CPU worked. A metric has that of the headline.

    It is 1 where no trial says, and where several cores were busy.
    """
    taken = by_measurement(case.trials)
    shares = [
        m.cpu_seconds / m.window_seconds
        for m in taken.get(name) or next(iter(taken.values()), [])
        if m.cpu_seconds is not None and m.window_seconds
    ]
    return min(max(median(shares), 0.0), 1.0) if shares else 1.0


def _time(taken: list[Measurement]) -> Side:
    """The seconds of `Case.timings`, without the interval, rate and CPU time that are not compared."""
    figures, summary = [measurement.figure for measurement in taken], pooled(taken)
    if summary:
        return Side(summary.mean, figures, summary)
    return Side(median(figures), figures, fastest=min(min(measurement.samples) for measurement in taken))


def _metrics(case: Case) -> Iterator[tuple[str, float, str]]:
    """The name, value and unit of each metric of each trial."""
    for trial in case.trials:
        for name, metric in trial.metrics.items():
            yield name, metric.value, metric.unit
        if trial.peak_memory is not None:
            yield "peak_memory" if _MEMORY in trial.metrics else _MEMORY, trial.peak_memory, "B"


def _plain(name: str) -> str:
    return name.casefold().replace("_", " ").replace("-", " ")
