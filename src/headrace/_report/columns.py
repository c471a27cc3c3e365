"""The columns of figures in a table, in more or less detail."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from headrace._report.units import number, scale_for
from headrace._results.case import Timing, needs_rates
from headrace._results.ranking import Entry
from headrace._results.statistics import Estimate
from headrace._results.trial import Metric

SPEEDUP = "speed-up"
_METRIC_TITLES = {"peak_memory": "memory"}


@dataclass(frozen=True)
class Column:
    """One column of a table, with its cells already spelt out."""

    title: str
    unit: str
    cells: list[str]
    left: bool = False
    """Aligned to the left, as text is."""
    roomy: bool = False
    """Whether the title may widen the column rather than break at a hyphen."""
    margins: list[str] | None = None
    """Such as ±3%, beside each cell."""


def figure_columns(entries: Sequence[Entry], *, ranges: bool) -> list[Column]:
    """The headline, the speed-up, other measurements and metrics.

    With `ranges` the headline's interval has a column of its own; otherwise it is a margin like the others.
    """
    timings = [{(t.name, t.per, t.unit): t for t in entry.timings} for entry in entries]
    first = entries[0].case
    raced = all((e.case.benchmark, e.case.workload) == (first.benchmark, first.workload) for e in entries)
    columns: list[Column] = []
    for key in dict.fromkeys(key for found in timings for key in found):
        headline = not columns
        own = [found.get(key) for found in timings]
        by_rate = raced and needs_rates(filter(None, own))
        columns += _timing_columns(own, ranges and headline, by_rate)
        if headline and raced and sum(entry.rank is not None for entry in entries) > 1:
            speedups = [f"{number(entry.speedup)}×" if entry.speedup else "" for entry in entries]
            columns.append(Column(SPEEDUP, "", speedups, roomy=ranges))
    noises = [summary.noise if (summary := entry.timings[0].summary) else None for entry in entries]
    if any(noise is not None for noise in noises):
        columns.append(Column("noise", "", ["" if noise is None else f"{noise:.2%}" for noise in noises]))
    metrics = [{name: m for name, m in entry.metrics.items() if m.column} for entry in entries]
    names = sorted(
        dict.fromkeys(name for found in metrics for name in found), key=lambda n: n in _METRIC_TITLES
    )
    for name in names:
        columns.append(_metric_column(_METRIC_TITLES.get(name, name), [found.get(name) for found in metrics]))
    cores = [entry.timings[0].cpu.get("cpu_cores") for entry in entries]
    if any(cores):
        columns.append(Column("CPU", "cores", [f"{used.value:.2f}" if used else "" for used in cores]))
    return columns


def phase_columns(entries: Sequence[Entry]) -> list[Column]:
    """The headline's time and each phase's part of it, all in one unit."""
    totals = [entry.timings[0].seconds.value for entry in entries]
    phases = [entry.case.phases() for entry in entries]
    scale = scale_for(totals, "s")
    columns = [Column("total", scale.unit, list(map(scale, totals)))]
    for name in dict.fromkeys(name for found in phases for name in found):
        cells = [f"{found[name] / scale.factor:,.2f}" if name in found else "" for found in phases]
        shares = [
            f"{found[name] / (sum(found.values()) or 1.0):4.0%}" if name in found else "" for found in phases
        ]
        columns.append(Column(name.replace("_", " "), scale.unit, cells, margins=shares))
    return columns


def _timing_columns(timings: list[Timing | None], ranges: bool, by_rate: bool) -> Iterator[Column]:
    """A stream's rate, or a call's time and rate. With `by_rate`, a call's rate comes first."""
    some = next(timing for timing in timings if timing)
    if some.per != "call":
        yield from _estimate_columns(some.name, some.unit, [t.rate if t else None for t in timings], ranges)
        return
    title = "rate" if some.name == "time" else f"{some.name} rate"
    if by_rate:
        yield from _estimate_columns(title, some.unit, [t.rate if t else None for t in timings], ranges)
        times = [Metric(value=t.seconds.value, unit="s") if t else None for t in timings]
        yield _metric_column(some.name, times, whole=False)
    else:
        yield from _estimate_columns(some.name, "s", [t.seconds if t else None for t in timings], ranges)
        if some.unit != "calls/s":
            rates = [Metric(value=t.rate.value, unit=t.unit) if t else None for t in timings]
            yield _metric_column(title, rates, whole=False)
    if some.nbytes and some.unit != "B/s":
        rates = [
            Metric(value=t.nbytes / t.seconds.value, unit="B/s") if t and t.nbytes else None for t in timings
        ]
        yield _metric_column(title, rates, whole=False)


def _estimate_columns(name: str, unit: str, found: list[Estimate | None], ranges: bool) -> Iterator[Column]:
    """The estimates, with their intervals in a second column if `ranges`, and otherwise as margins."""
    scale = scale_for((estimate.value for estimate in found if estimate), unit)
    title = "rate" if name == "time" and unit != "s" else name
    cells = [scale(estimate.value) if estimate else "" for estimate in found]
    if not any(estimate and estimate.low for estimate in found):
        yield Column(title, scale.unit, cells)
    elif ranges:
        yield Column(title, scale.unit, cells)
        spans = [f"{scale(e.low)}–{scale(e.high)}" if e and e.low and e.high else "" for e in found]
        confidence = min(estimate.confidence for estimate in found if estimate and estimate.low)
        yield Column(f"{confidence:.0%} interval", "", spans)
    else:
        yield Column(title, scale.unit, cells, margins=[_margin(estimate) for estimate in found])


def _margin(estimate: Estimate | None) -> str:
    """The interval's longer side, rounded up."""
    if not (estimate and estimate.low and estimate.high):
        return ""
    reach = max(estimate.high - estimate.value, estimate.value - estimate.low) / estimate.value
    return f"±{math.ceil(round(reach * 100, 6)):,}%"


def _metric_column(name: str, metrics: list[Metric | None], whole: bool = True) -> Column:
    """With `whole`, a column of nothing but whole numbers, such as counts, is shown without decimals."""
    present = [metric for metric in metrics if metric]
    scale = scale_for((metric.value for metric in present), present[0].unit)
    whole = whole and scale.factor == 1 and all(m.value.is_integer() and abs(m.value) < 1e15 for m in present)
    spell = "{:,.0f}".format if whole else scale
    cells = [spell(metric.value) if metric else "" for metric in metrics]
    return Column(name.replace("_", " "), scale.unit, cells)
