"""What makes two results, in different runs, results of the same thing."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any, Self

from headrace._results.case import Case, by_measurement
from headrace._results.project import Project, within_project
from headrace._results.run import Run


@dataclass(frozen=True)
class BenchmarkId:
    """One benchmark of one file of one project. Compare two with `matches`, since clones are not equal."""

    project: Project | None
    file: str | None
    name: str

    @classmethod
    def of(cls, run: Run, name: str) -> Self:
        return cls(run.project, run.file, name)

    @property
    def path(self) -> str | None:
        """The file, in full if its folder is known. For a built-in suite, its name."""
        if self.file and self.project and self.project.folder:
            return str(PurePosixPath(self.project.folder, self.file))
        return self.file

    @property
    def is_known_to_git(self) -> bool:
        return bool(self.project and (self.project.first_commit or self.project.remote))

    def matches(self, other: "BenchmarkId") -> bool:
        return self.name == other.name and self.shares_file_with(other)

    def shares_file_with(self, other: "BenchmarkId") -> bool:
        """Whether both are in one file of one project: by git's facts, or without them by the full path."""
        own, theirs = self.project, other.project
        if not (own and theirs and own.folder and theirs.folder):
            return own == theirs and self.file == other.file
        marks = [(own.first_commit, theirs.first_commit), (own.remote, theirs.remote)]
        agreements = [one == another for one, another in marks if one and another]
        if agreements:
            return any(agreements) and self.file == other.file
        return self.path == other.path


@dataclass(frozen=True)
class Series:
    """One measurement of one case, which any number of runs may hold."""

    benchmark: BenchmarkId
    params: dict[str, Any]
    measurement: str
    """The name of a time or of a metric."""
    aliases: tuple[BenchmarkId, ...] = ()
    """The same benchmark in other clones. Each leads to the runs that know only that clone's path."""

    @classmethod
    def of(cls, run: Run, case: Case, measurement: str | None = None) -> Self:
        """The series of a case in a run. By default it follows the measurement that is the headline there."""
        if measurement is None:
            measurement = next(iter(by_measurement(case.trials)), "time")
        return cls(BenchmarkId.of(run, case.benchmark), case.params, measurement)


def portable_key(case: Case, project: Project | None, run: Run) -> str:
    """Like `Case.key`, but equal in every clone of the project. `run` tells which tool named the case."""
    if run.origin and run.origin.tool == "pytest-benchmark":
        return case.benchmark  # It tells a test's cases apart, and the parameters may hold random data.
    params = {
        name: within_project(value, project) if isinstance(value, str) else value
        for name, value in case.params.items()
    }
    return Case(benchmark=case.benchmark, workload=params).key


def with_zone(moment: datetime) -> datetime:
    """Makes any two dates comparable: a local time that lacks its zone counts as UTC."""
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def is_earlier(one: datetime | None, other: datetime | None) -> bool:
    """Whether both dates are known, and `one` comes first."""
    return bool(one and other and with_zone(one) < with_zone(other))
