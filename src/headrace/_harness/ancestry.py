"""Asking git for the order of the commits that runs were made at."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from headrace._harness.project import ask_git
from headrace._results.history.lineage import Lineage, trace_lineage
from headrace._results.run import Run


class Ancestry:
    """Remembers git's answers, so make a new one for each look at a history."""

    def __init__(self, runs_folder: Path, branch: str | None = None) -> None:
        self._runs_folder, self._branch = runs_folder, branch
        self._git = cache(ask_git)

    def lineage(self, runs: Sequence[Run]) -> Lineage:
        return trace_lineage(runs, partial(self._first_parents, self._clone(runs)), self._branch)

    def _clone(self, runs: Sequence[Run]) -> Path | None:
        """The full clone that has most of the commits. Another tool's file names none, but may lie in one."""
        measured = {run.commit.id for run in runs if run.commit}
        if not measured:
            return None
        named = dict.fromkeys(run.project.folder for run in runs if run.project and run.project.folder)
        best, most = None, 0
        for folder in [*(Path(name) for name in named if "\0" not in name), self._runs_folder, Path()]:
            if most < len(measured) and self._git(folder, "rev-parse", "--is-shallow-repository") == "false":
                known = len(measured.intersection((self._git(folder, "rev-list", "--all") or "").split()))
                if known > most:
                    best, most = folder, known
        return best

    def _first_parents(self, clone: Path | None, revision: str) -> list[str]:
        if clone is None or revision.startswith("-") or not revision.isprintable():
            return []
        return (self._git(clone, "rev-list", "--first-parent", "--reverse", revision, "--") or "").split()
