"""What a run's tables say, apart from how they are drawn."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from headrace._note import Note
from headrace._report.breakdown import Breakdown
from headrace._report.columns import Column
from headrace._report.labels import Labels
from headrace._report.remarks import Remark, remarks_on_rows, remarks_on_run
from headrace._report.text import counted
from headrace._report.units import quantity
from headrace._report.verdict import verdict
from headrace._results.case import Case
from headrace._results.ranking import Entry, Race, by_workload, race_of
from headrace._results.run import BenchmarkRecord, Run


@dataclass(frozen=True)
class Group:
    """The cases of one sheet, before any figure is worked out."""

    benchmark: str
    workloads: list[list[Case]]
    by_name: bool = False
    """Whether the rows are named after their benchmarks, and not their axes."""
    with_notes: bool = False
    """Whether the benchmark's notes and conclusion follow this table."""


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
    breakdown: Breakdown | None
    remarks: list[Remark]
    verdict: str
    conclusion: list[str]
    """The benchmark's own last words, on its last sheet."""
    races: list[Race]
    name: Callable[[Entry], str]
    """What tells an entry apart from the others."""

    @property
    def stressed(self) -> list[str]:
        """The paragraphs of the conclusion to show in bold: its recommendations, or else the last one."""
        notes = (text for text in self.conclusion if isinstance(text, Note))
        return [note for note in notes if note.kind == "recommendation"] or self.conclusion[-1:]


def provenance(run: Run) -> str:
    """Where, when and how thoroughly the run was measured."""
    parts = []
    if machine := run.machine:
        parts += [machine.cpu, counted(machine.cores, "core"), quantity(machine.memory, "B")]
        if hosts := {trial.host for case in run.cases for trial in case.trials if trial.host}:
            parts.append(f"on {counted(len(hosts), 'host')}")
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
    if run.commit:
        parts.append(f"commit {run.commit.label}")
    if run.started:
        started = run.started.astimezone(UTC) if run.started.tzinfo else run.started
        parts.append(f"{started:%Y-%m-%d %H:%M %Z}".strip())
    return " · ".join(parts)


def sheets(run: Run) -> Iterator[Sheet]:
    """All of a run's tables, in the order in which they are shown."""
    return (sheet_of(run, group) for group in groups(run))


def groups(run: Run) -> Iterator[Group]:
    """Divides a run's cases among its tables."""
    by_benchmark: dict[str, list[list[Case]]] = defaultdict(list)
    for cases in by_workload(run.cases):
        by_benchmark[cases[0].benchmark].append(cases)
    if run.origin:
        # Most tools put the axes into the name. Those cases share one table, with a row for each name.
        single = [name for name, workloads in by_benchmark.items() if len(workloads) == 1]
        if alone := [by_benchmark.pop(name)[0] for name in single]:
            yield Group(run.origin.tool, alone, by_name=True)
        yield from (Group(benchmark, workloads) for benchmark, workloads in by_benchmark.items())
        return
    for benchmark, workloads in by_benchmark.items():
        # Where nothing races, the workloads are the rows of a single table, and have no ranks.
        together = all(len(cases) == 1 for cases in workloads)
        tables = [workloads] if together else [[cases] for cases in workloads]
        yield from (Group(benchmark, table, with_notes=table is tables[-1]) for table in tables)


def sheet_of(run: Run, group: Group, part: Sequence[list[Case]] = ()) -> Sheet:
    """A group's table. Given a `part` of its workloads, it has only those rows, labelled as in the whole."""
    races = [race_of(cases) for cases in part or group.workloads]
    record = run.benchmarks.get(group.benchmark, BenchmarkRecord())
    every = [case for cases in group.workloads for case in cases]
    labels = Labels(races, every, record.if_none, by_name=group.by_name)
    return Sheet(
        benchmark=group.benchmark,
        settings=labels.settings(),
        rows=labels.rows,
        labels=labels.columns(),
        phases=labels.phase_table(),
        breakdown=Breakdown.stated_by(labels.rows, labels.name),
        remarks=[*remarks_on_rows(labels), *(remarks_on_run(record) if group.with_notes else ())],
        verdict=_count_by_status(races) if run.origin else _verdict_of_table(races, labels),
        conclusion=record.conclusion if group.with_notes else [],
        races=races,
        name=labels.name,
    )


def _verdict_of_table(races: list[Race], labels: Labels) -> str:
    if len(races) > 1 and labels.rows:
        return "There is no winner: each row is a different workload, and only knobs race."
    return verdict(races[0], lambda entry: labels.name(entry) + labels.marked(entry))


def _count_by_status(races: list[Race]) -> str:
    statuses = Counter(entry.case.outcome.status for race in races for entry in race.entries)
    parts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    return f"{counted(statuses.total(), 'case')}: {parts}."
