"""`Run`: what every command writes or reads."""

# ruff: noqa: RUF012 (pydantic copies mutable defaults)

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from headrace._display import Displayed
from headrace._note import Note
from headrace._results.case import Case, Timing
from headrace._results.project import Commit, Project
from headrace._results.ranking import Entry, races
from headrace._results.trial import Metric, Record, Text

VERSION = 2
NOT_RESUMABLE = (
    "a run of a benchmark in a cell cannot be resumed, since no file keeps the code and data that it had; "
    "start a new run, or define the benchmark in a .py file"
)


class Machine(Record):
    hostname: str
    cpu: str
    architecture: str
    cores: int
    """How many the run was allowed to use."""
    memory: int
    system: str
    python: str
    instruction_sets: list[str] = []
    gpus: list[str] | None = None
    governor: str | None = None
    load: float | None = None
    """How many of those cores other programs kept busy when the run began."""


class Request(Record):
    """What was asked for: enough to plan the same run again."""

    target: str
    folder: str | None = None
    """The working directory, from which the axes' relative paths start."""
    axes: dict[str, list[str | None]] = {}
    """The text of each axis flag; None for one that stood alone."""
    hidden: list[str] = []
    """The axes whose text held a secret, and so is not here in full."""
    preset: str | None = None
    one_at_a_time: list[str] = []
    """Axes that are each varied around their first value, and not crossed."""
    rounds: int = Field(ge=1)
    quick: bool = False
    tuning: bool = False
    """Whether `tune` chose the trials. `rounds` is then 1, the least that a tried case has."""
    timeout: float = Field(gt=0)

    @property
    def is_of_cells(self) -> bool:
        """Whether the target is a notebook, or a session that has none, such as "<session 1a2b3c4d>"."""
        return self.target.partition("::")[0].endswith((".ipynb", ">"))


class BenchmarkRecord(Record):
    """What holds for all the cases of one benchmark."""

    source: str | None = None
    """A digest of the file that defines it."""
    inputs: dict[str, str] = {}
    """A digest of each source of its data. Empty for a path where there was nothing to read."""
    if_none: dict[str, str] = {}
    page: Any = None
    """Its `headrace.page.Page` as JSON. It is checked when drawn, so a fault in it costs no result."""
    notes: list[Text] = []
    metrics: dict[str, Metric] = {}
    conclusion: list[Text] = []
    """Paragraphs on what the results mean, once the run has finished."""

    def note(self, kind: str, workload: dict[str, Any]) -> Note | None:
        """The first note of this kind that holds for the workload."""
        notes = (note for note in self.notes if isinstance(note, Note))
        return next((note for note in notes if note.kind == kind and note.holds_for(workload)), None)

    def metric(self, kind: str, workload: dict[str, Any]) -> Metric | None:
        """The first metric that is named by such a note."""
        for metric in self.metrics.values():
            if isinstance(metric.note, Note) and metric.note.kind == kind and metric.note.holds_for(workload):
                return metric
        return None


class Conditions(Record):
    """What trials depend on beside the machine, the axes and the data, for `--resume` to compare."""

    variables: list[str] = []
    """The names of those that `--env` gave, and of inherited ones that choose code, devices or data."""
    salt: str | None = None
    digest: str | None = None
    """Of their values and of the axes' secrets, by scrypt."""
    code: str | None = None
    """A digest of the benchmark's file and the neighbours that it imports, or for a suite of Headrace."""
    packages: dict[str, str] = {}


class Origin(Record):
    """The other tool that wrote a file, and the hardware as far as it says."""

    tool: str
    hardware: dict[str, str] = {}
    """Only what identifies it, such as "cpu", "cores" and "device 0 name"."""
    python: str | None = None
    """The version of the interpreter that was measured."""


class Run(Record, Displayed):
    """The result of a run: its cases, each with its trials' raw samples. `rows` gives the figures.

    The keys of the result file are its attributes, as in `run.cases[0].trials`.
    """

    format: Literal["headrace"] = "headrace"
    version: int = Field(default=VERSION, ge=1, le=VERSION, strict=True)
    headrace: str | None = None
    started: datetime | None = None
    command: str | None = None
    request: Request | None = None
    project: Project | None = None
    file: str | None = None
    """The one that defines the benchmarks, relative to the project's folder. For a suite, its name."""
    commit: Commit | None = None
    machine: Machine | None = None
    conditions: Conditions | None = None
    origin: Origin | None = None
    side: str | None = None
    """In a run that `ab` made, "old" or "new"."""
    interrupted: bool | None = None
    """True for a side of `ab` that was saved before the end. It has no rounds left that would show it."""
    benchmarks: dict[str, BenchmarkRecord] = {}
    cases: list[Case]

    def __repr__(self) -> str:
        trials = sum(len(case.trials) for case in self.cases)
        subject = self.origin.tool if self.origin else ", ".join(self.benchmarks)
        return f"<Run of {subject}: {len(self.cases)} cases, {trials} trials>"

    __str__ = __repr__

    @property
    def trials_left(self) -> int:
        """How many trials `--resume` would run: 0 for a finished run."""
        if not self.request or self.request.tuning:
            return 0
        return sum(case.rounds_left(self.request.rounds) for case in self.cases)

    def rows(self) -> list[dict[str, Any]]:
        """One dictionary for each case and measurement, as `headrace show --format json` prints them."""
        return [row for race in races(self.cases) for entry in race.entries for row in _rows(entry)]


def figures(timing: Timing | None) -> dict[str, Any]:
    """The keys that rows of every kind give a measurement."""
    return {
        "seconds": timing and timing.seconds.value,
        "per": timing and timing.per,
        "low": timing and timing.seconds.low,
        "high": timing and timing.seconds.high,
        "rate": timing and timing.rate.value,
        "unit": timing and timing.unit,
    }


def _rows(entry: Entry) -> list[dict[str, Any]]:
    case = entry.case
    rows: list[dict[str, Any]] = []
    timings: list[Timing | None] = [*entry.timings] or [None]
    for timing in timings:
        headline = not rows
        metrics = entry.metrics | (timing.cpu if timing else {})
        rows.append(
            {
                "benchmark": case.benchmark,
                "params": case.params,
                "measurement": timing and timing.name,
                "status": case.outcome.status,
                "reason": case.outcome.reason,
                "caveats": case.caveats,
                **figures(timing),
                "phases": case.phases() if headline else {},
                "metrics": {name: metric.value for name, metric in metrics.items()},
                "notes": case.notes,
                "unranked": case.unranked,
                "workload": case.workload,
                "headline": headline,
                "noise": timing and timing.summary and timing.summary.noise,
                "trials": timing.seconds.trials if timing else 0,
                "confidence": timing.seconds.confidence if timing and timing.seconds.low else None,
                "rank": entry.rank if headline else None,
                "speedup": entry.speedup if headline else None,
                "facts": case.facts,
                "ran_with": case.ran_with,
            }
        )
    return rows
