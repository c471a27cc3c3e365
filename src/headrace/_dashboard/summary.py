"""What the dashboard knows of a result file without reading it again."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean
from typing import Any, Self

from headrace._report.text import counted
from headrace._results.project import Project
from headrace._results.run import Machine, Run
from headrace._results.series import BenchmarkId

_MOST_NAMES_LISTED = 20


@dataclass(frozen=True)
class RunSummary:
    """A file that cannot be read has only its `error`."""

    error: str | None = None
    project: Project | None = None
    file: str | None = None
    benchmarks: Sequence[str] = ()
    target: str | None = None
    started: datetime | None = None
    machine: str = ""
    command: str | None = None
    cases: int = 0
    trials: int = 0
    finished: bool = True
    failure: str | None = None
    """How many cases went amiss, and why the first one did."""
    trial_seconds: float | None = None

    @classmethod
    def of(cls, run: Run) -> Self:
        trials = [trial for case in run.cases for trial in case.trials]
        durations = [trial.duration for trial in trials if trial.duration]
        return cls(
            project=run.project,
            file=run.file,
            benchmarks=tuple(run.benchmarks or dict.fromkeys(case.benchmark for case in run.cases)),
            target=run.request.target if run.request else None,
            started=run.started,
            machine=_hardware(run),
            command=run.command,
            cases=len(run.cases),
            trials=len(trials),
            finished=not run.trials_left,
            failure=_failure(run),
            trial_seconds=fmean(durations) if durations else None,
        )

    def holds(self, benchmark: BenchmarkId) -> bool:
        """Whether the run has results of this benchmark, and not just of one with the same name."""
        own = BenchmarkId(self.project, self.file, benchmark.name)
        return benchmark.name in self.benchmarks and benchmark.matches(own)

    def repeats(self, other: "RunSummary") -> bool:
        """Whether the two runs are of the same benchmarks."""
        if not self.benchmarks or self.benchmarks != other.benchmarks:
            return False
        return other.holds(BenchmarkId(self.project, self.file, self.benchmarks[0]))

    def to_json(self) -> dict[str, Any]:
        is_users_file = self.project and self.project.folder
        return {
            "error": self.error,
            "source": f"{self.project.name}/{self.file}" if self.project and is_users_file else None,
            "benchmarks": self.benchmarks[:_MOST_NAMES_LISTED],
            "started": self.started and self.started.isoformat(),
            "machine": self.machine,
            "command": self.command,
            "cases": self.cases,
            "trials": self.trials,
            "finished": self.finished,
            "failure": self.failure,
        }


def machine_text(machine: Machine) -> str:
    return f"{machine.cpu} · {counted(machine.cores, 'core')}"


def _hardware(run: Run) -> str:
    """The machine, or for another tool's file that tool and the first thing that it says of its hardware."""
    if run.machine:
        return machine_text(run.machine)
    if run.origin:
        return " · ".join([run.origin.tool, *list(run.origin.hardware.values())[:1]])
    return ""


def _failure(run: Run) -> str | None:
    outcomes = (case.outcome for case in run.cases)
    amiss = [outcome for outcome in outcomes if outcome.status not in ("ok", "skipped")]
    if not amiss:
        return None
    return f"{len(amiss):,} of {counted(len(run.cases), 'case')} failed: {amiss[0].reason or amiss[0].status}"
