"""What a run's tables say, apart from how they are drawn."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from headrace._report.columns import Column, phase_columns
from headrace._report.text import counted, settings_text, value_text
from headrace._report.units import quantity
from headrace._report.verdict import verdict
from headrace._results.case import Case
from headrace._results.ranking import Entry, Race, by_workload, race_of
from headrace._results.run import BenchmarkRecord, Run

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_NAMED = 8


@dataclass(frozen=True)
class Remark:
    """A line under a table."""

    tag: str
    """A footnote's mark, a status, "phases" or "note"."""
    text: str


@dataclass(frozen=True)
class Group:
    """The cases of one sheet, before any figure is worked out."""

    benchmark: str
    workloads: list[list[Case]]
    by_name: bool = False
    """Whether the rows are named after their benchmarks, and not their axes."""
    with_notes: bool = False


@dataclass(frozen=True)
class Sheet:
    """One table with all that belongs to it."""

    benchmark: str
    settings: dict[str, Any]
    """The axes that every row has in common."""
    rows: list[Entry]
    labels: list[Column]
    """The columns that say which row is which."""
    phases: list[Column]
    """A second table, with its labels, where several rows have phases. A single row's are a remark."""
    remarks: list[Remark]
    verdict: str
    conclusion: list[str]
    """The benchmark's own last words, on its last sheet."""
    races: list[Race]
    name: Callable[[Entry], str]
    """What tells an entry apart from the others."""


def provenance(run: Run) -> str:
    """Where, when and how thoroughly the run was measured."""
    parts = []
    if machine := run.machine:
        parts += [machine.cpu, counted(machine.cores, "core"), quantity(machine.memory, "B")]
        if machine.load and machine.load > machine.cores / 4:
            parts.append(f"busy (load {machine.load:.1f})")
    if origin := run.origin:
        parts += [
            f"{origin.tool}'s means",
            *(value for fact, value in origin.hardware.items() if fact.endswith(("cpu", "name"))),
        ]
    if request := run.request:
        rounds = counted(request.rounds, "quick round" if request.quick else "round")
        parts.append("tuned" if request.tuning else rounds)
    if left := run.trials_left:
        parts.append(f"unfinished, {counted(left, 'trial')} left")
    if run.started:
        parts.append(f"{run.started:%Y-%m-%d %H:%M %Z}".strip())
    return " · ".join(parts)


def sheets(run: Run) -> Iterator[Sheet]:
    return (sheet_of(run, group) for group in groups(run))


def groups(run: Run) -> Iterator[Group]:
    by_benchmark: dict[str, list[list[Case]]] = defaultdict(list)
    for cases in by_workload(run.cases):
        by_benchmark[cases[0].benchmark].append(cases)
    if run.origin:
        # Most tools put the axes into the name. Those cases share one table, with a row for each name.
        if alone := [by_benchmark.pop(n)[0] for n in list(by_benchmark) if len(by_benchmark[n]) == 1]:
            yield Group(run.origin.tool, alone, by_name=True)
        yield from (Group(benchmark, workloads) for benchmark, workloads in by_benchmark.items())
        return
    for benchmark, workloads in by_benchmark.items():
        # Where nothing races, the workloads are the rows of a single table, and have no ranks.
        together = all(len(cases) == 1 for cases in workloads)
        tables = [workloads] if together else [[cases] for cases in workloads]
        yield from (Group(benchmark, table, with_notes=table is tables[-1]) for table in tables)


def sheet_of(run: Run, group: Group, part: Sequence[list[Case]] = ()) -> Sheet:
    """Given a `part` of the group's workloads it has only their rows, labelled as in the whole."""
    races = [race_of(cases) for cases in part or group.workloads]
    record = run.benchmarks.get(group.benchmark, BenchmarkRecord())
    sheet = _Builder(races, record, group).sheet(group.with_notes)
    return replace(sheet, benchmark=group.benchmark, verdict=_census(races)) if run.origin else sheet


def telling_apart(axes: Iterable[str], settings: list[dict[str, Any]]) -> list[str]:
    """The axes, less each that follows from those before it, as a layout may from a library."""
    kept: list[str] = []
    keys: list[tuple[str, ...]] = [()] * len(settings)
    for name in axes:
        finer = [(*key, repr(own.get(name))) for key, own in zip(keys, settings, strict=True)]
        if len(set(finer)) > len(set(keys)):
            kept, keys = [*kept, name], finer
    return kept


def _footnotes(entry: Entry) -> list[str]:
    return entry.case.caveats + entry.case.notes


def _census(races: list[Race]) -> str:
    statuses = Counter(entry.case.outcome.status for race in races for entry in race.entries)
    parts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    return f"{counted(statuses.total(), 'case')}: {parts}."


class _Builder:
    def __init__(self, races: list[Race], record: BenchmarkRecord, group: Group) -> None:
        self._races = races
        self._record = record
        self._entries = entries = [entry for race in races for entry in race.entries]
        self._rows = [entry for entry in entries if entry.timings]
        first, every = entries[0].case.params, [case.params for cases in group.workloads for case in cases]
        names = {} if group.by_name else dict.fromkeys(name for params in every for name in params)
        self._common = [name for name in first if all(params.get(name) == first[name] for params in every)]
        self._varying = [n for n in names if any(params.get(n) != first.get(n) for params in every)]
        self._naming = telling_apart(self._varying, every)
        self._phased = [entry for entry in self._rows if entry.case.phases()]
        footnotes = dict.fromkeys(text for entry in self._rows for text in _footnotes(entry))
        self._marks = {text: str(n).translate(_SUPERSCRIPTS) for n, text in enumerate(footnotes, 1)}

    def sheet(self, with_notes: bool) -> Sheet:
        first, race = self._entries[0], self._races[0]
        remarks = [
            *self._phases(),
            *(Remark(mark, text) for text, mark in self._marks.items()),
            *self._mishaps(),
        ]
        if with_notes:
            remarks += [Remark("note", note) for note in self._record.notes]
            for name, metric in self._record.metrics.items():
                remarks.append(
                    Remark("note", f"{name.replace('_', ' ')}: {quantity(metric.value, metric.unit)}")
                )
        if len(self._races) == 1 or not self._rows:
            sentence = verdict(race, lambda entry: self._name(entry) + self._marked(entry))
        else:
            sentence = "There is no winner: each row is a different workload, and only knobs race."
        settings = {name: self._value(first, name) for name in self._common}
        settings = {
            name: value for name, value in settings.items() if value != "" or first.case.params[name] == ""
        }
        conclusion = self._record.conclusion if with_notes else []
        return Sheet(
            race.benchmark,
            settings,
            self._rows,
            self._labels(),
            self._phase_table(),
            remarks,
            sentence,
            conclusion,
            self._races,
            self._name,
        )

    def _labels(self) -> list[Column]:
        columns = []
        if len(self._races) == 1 and len(self._entries) > 1:
            shared = Counter(entry.rank for entry in self._rows)
            places = [f"{e.rank}{'=' * (shared[e.rank] > 1)}" if e.rank else "–" for e in self._rows]
            columns.append(Column("#", "", places, left=True))
        columns += [self._axis_column(name, self._rows) for name in self._varying]
        if not self._varying:
            columns.append(Column("", "", [entry.case.benchmark for entry in self._rows], left=True))
        # Marks go after a name if there is one: after a number they would read as an exponent.
        named = next((c for c in columns if c.left and c.title != "#"), None)
        flags = [self._marked(e) + " (wrong)" * (e.case.outcome.status == "wrong") for e in self._rows]
        if named:
            named.cells[:] = [cell + flag for cell, flag in zip(named.cells, flags, strict=True)]
        elif any(flags):
            columns.append(Column("", "", [flag.strip() for flag in flags], left=True))
        return columns

    def _axis_column(self, name: str, rows: list[Entry]) -> Column:
        values = [self._value(entry, name) for entry in rows]
        numeric = all(type(value) in (int, float) for value in values)
        return Column(name, "", [value_text(value) for value in values], left=not numeric)

    def _phase_table(self) -> list[Column]:
        if len(self._phased) < 2 or not self._naming:
            return []
        return [self._axis_column(name, self._phased) for name in self._naming] + phase_columns(self._phased)

    def _phases(self) -> Iterator[Remark]:
        for entry in () if self._phased[1:] and self._naming else self._phased:
            phases = entry.case.phases()
            total = sum(phases.values()) or 1.0
            parts = (f"{name} {quantity(s, 's')} ({s / total:.0%})" for name, s in phases.items())
            yield Remark("phases", f"{self._name(entry)}, per {entry.timings[0].per}: {', '.join(parts)}")

    def _mishaps(self) -> Iterator[Remark]:
        alike: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        for entry in self._entries:
            outcome = entry.case.outcome
            if outcome.status != "ok":
                alike[outcome.status, outcome.reason].append(self._name(entry))
            elif not entry.timings:
                figures = (f"{name} {quantity(m.value, m.unit)}" for name, m in entry.metrics.items())
                alike["note", ", ".join(["no time", *figures])].append(self._name(entry))
            elif entry.rank is None:
                alike["note", "not ranked, since it counts its work in another unit"].append(
                    self._name(entry)
                )
        for (status, reason), names in alike.items():
            if len(names) > _MOST_NAMED:
                names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
            yield Remark(status, ", ".join(names) + (f": {reason}" if reason else ""))

    def _value(self, entry: Entry, name: str) -> Any:
        value = entry.case.params.get(name)
        return self._record.if_none.get(name) if value is None else value

    def _name(self, entry: Entry) -> str:
        """`pillow` or `nnpack wt-8x8` where words say enough, else `library=pillow workers=2`."""
        values = {name: self._value(entry, name) for name in self._naming}
        if all(value and isinstance(value, str) for value in values.values()):
            return " ".join(values.values()) or entry.case.benchmark
        return settings_text(values)

    def _marked(self, entry: Entry) -> str:
        marks = "˒".join(self._marks.get(text, "") for text in _footnotes(entry))
        return f" {marks}" if marks and self._name(entry)[-1:].isdigit() else marks
