"""The lines under a table: phases, footnotes, cases without a rank, and the benchmark's own notes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from headrace._note import Note
from headrace._report.labels import Labels, unranked_remarks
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
    kind: str | None = None
    """That of the `Note` that it shows, if any."""


def remarks_on_rows(labels: Labels) -> Iterator[Remark]:
    """A single row's phases, the footnotes, and the cases without a rank."""
    for entry in () if labels.has_phase_table else labels.phased:
        phases = entry.case.phases()
        total = sum(phases.values()) or 1.0
        parts = (f"{name} {quantity(s, 's')} ({s / total:.0%})" for name, s in phases.items())
        yield Remark("phases", f"{labels.name(entry)}, per {entry.timings[0].per}: {', '.join(parts)}")
    yield from (Remark(mark, text, _kind(text)) for text, mark in labels.marks.items())
    yield from _remarks_on_unranked(labels)


def remarks_on_run(record: BenchmarkRecord) -> Iterator[Remark]:
    """The notes and metrics that belong to no one case."""
    yield from (Remark("note", note, _kind(note)) for note in record.notes)
    for name, metric in record.metrics.items():
        yield Remark("note", f"{name.replace('_', ' ')}: {quantity(metric.value, metric.unit)}")


def _remarks_on_unranked(labels: Labels) -> Iterator[Remark]:
    """One line for each reason why cases have no figures or no rank, with their names."""
    alike: dict[tuple[str, str | None], list[Entry]] = defaultdict(list)
    for entry in labels.entries:
        outcome = entry.case.outcome
        if outcome.status != "ok":
            alike[outcome.status, outcome.reason].append(entry)
        elif not entry.timings:
            figures = (f"{name} {quantity(m.value, m.unit)}" for name, m in entry.metrics.items())
            alike["note", ", ".join(["no time", *figures])].append(entry)
        elif entry.rank is None and not unranked_remarks(entry):
            alike["note", "not ranked, since it counts its work in another unit"].append(entry)
    for (status, reason), entries in alike.items():
        names = labels.names(entries)
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
        yield Remark(status, ", ".join(names) + (f": {reason}" if reason else ""), _kind(reason))


def _kind(text: str | None) -> str | None:
    return text.kind if isinstance(text, Note) else None
