"""The lines under a table: phases, footnotes, cases without a rank, and the benchmark's own notes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from headrace._report.labels import Labels
from headrace._report.units import quantity
from headrace._results.ranking import Entry
from headrace._results.run import BenchmarkRecord

_MOST_NAMED = 8


@dataclass(frozen=True)
class Remark:
    """A line under a table."""

    tag: str
    """A footnote's mark, a status, "phases" or "note"."""
    text: str


def remarks_on_rows(labels: Labels) -> Iterator[Remark]:
    for entry in () if labels.has_phase_table else labels.phased:
        phases = entry.case.phases()
        total = sum(phases.values()) or 1.0
        parts = (f"{name} {quantity(s, 's')} ({s / total:.0%})" for name, s in phases.items())
        yield Remark("phases", f"{labels.name(entry)}, per {entry.timings[0].per}: {', '.join(parts)}")
    yield from (Remark(mark, text) for text, mark in labels.marks.items())
    yield from _mishaps(labels)


def remarks_on_run(record: BenchmarkRecord) -> Iterator[Remark]:
    yield from (Remark("note", note) for note in record.notes)
    for name, metric in record.metrics.items():
        yield Remark("note", f"{name.replace('_', ' ')}: {quantity(metric.value, metric.unit)}")


def _mishaps(labels: Labels) -> Iterator[Remark]:
    alike: dict[tuple[str, str | None], list[Entry]] = defaultdict(list)
    for entry in labels.entries:
        outcome = entry.case.outcome
        if outcome.status != "ok":
            alike[outcome.status, outcome.reason].append(entry)
        elif not entry.timings:
            figures = (f"{name} {quantity(m.value, m.unit)}" for name, m in entry.metrics.items())
            alike["note", ", ".join(["no time", *figures])].append(entry)
        elif entry.rank is None and not entry.case.unranked:
            alike["note", "not ranked, since it counts its work in another unit"].append(entry)
    for (status, reason), entries in alike.items():
        names = labels.names(entries)
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
        yield Remark(status, ", ".join(names) + (f": {reason}" if reason else ""))
