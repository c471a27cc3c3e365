"""What makes two results, in different runs, results of the same thing."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from headrace._results.project import Project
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

    def matches(self, other: "BenchmarkId") -> bool:
        return self.name == other.name and self.shares_file_with(other)

    def shares_file_with(self, other: "BenchmarkId") -> bool:
        """By what git says of the two projects. Where it says nothing of both, by the file's full path."""
        own, theirs = self.project, other.project
        if not (own and theirs and own.folder and theirs.folder):
            return own == theirs and self.file == other.file
        marks = [(own.first_commit, theirs.first_commit), (own.remote, theirs.remote)]
        agreements = [one == another for one, another in marks if one and another]
        if agreements:
            return any(agreements) and self.file == other.file
        return PurePosixPath(own.folder, self.file or "") == PurePosixPath(theirs.folder, other.file or "")


def benchmarks_of(run: Run) -> list[BenchmarkId]:
    """Every benchmark that the run holds, in its order."""
    names = run.benchmarks or dict.fromkeys(case.benchmark for case in run.cases)
    return [BenchmarkId.of(run, name) for name in names]
