"""Where a benchmark comes from: its project, and the commit that the project was at."""

from datetime import datetime

from headrace._results.trial import Record


class Project(Record):
    """A git repository, or else the folder that holds the benchmark's file."""

    name: str
    """For people to read. Two projects may share it."""
    folder: str | None = None
    """Where it was. None for the built-in suites, and for a project that another tool names."""
    first_commit: str | None = None
    """The start of its history, which every full clone and fork has. A shallow clone lacks it."""
    remote: str | None = None
    """The host and path of `origin`, such as "example.org/team/app", which a shallow clone has too."""


BUILT_IN = Project(name="headrace")
"""The project of the built-in suites, wherever they are installed."""


class Commit(Record):
    id: str
    dirty: bool | None = None
    """Whether the code that ran differed from the commit. None if another tool's file does not say."""
    date: datetime | None = None
    """When it was committed."""
    branch: str | None = None
    parent: str | None = None
    """The id of its first parent."""
    depth: int | None = None
    """Its place along first parents, from 1 for the first commit. A shallow clone lacks it."""

    @property
    def label(self) -> str:
        """The short id, such as "1a2b3c4" or "1a2b3c4, modified"."""
        return f"{self.id[:7]}, modified" if self.dirty else self.id[:7]


def within_project(text: str, project: Project | None) -> str:
    """A path inside the project, as every clone would name it. Any other text stays as it is."""
    if project and project.folder:
        return text.removeprefix(f"{project.folder}/")
    return text
