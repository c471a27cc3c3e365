"""Commits that are checked out and set up, a few at a time."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from headrace._harness.ab.planning import plan_built_sides
from headrace._harness.ab.side import SideSpec, guarding_shared_packages, set_up
from headrace._harness.ab.trees import Tree, Trees, worktree
from headrace._harness.process import WorkerOptions
from headrace._harness.schedule import Listener, Progress
from headrace._harness.sweep import Sweep
from headrace._results.run import Request

MOST_TREES = 6


@dataclass(frozen=True)
class Settings:
    """What the command line says about building and running any commit."""

    request: Request
    suites: Mapping[str, str]
    workers: WorkerOptions
    python: str | None
    setup: str | None

    def side(self, name: str, source: str) -> SideSpec:
        return SideSpec(name, source, self.python, self.setup, python_flag="--python")


@dataclass
class Build:
    """A commit's worktree. Closing `cleanup` removes it, and whatever was prepared in it."""

    tree: Tree
    cleanup: ExitStack = field(repr=False)


class Builds:
    """The worktrees of one bisection. Those of the good and the bad commit stay until `close`."""

    def __init__(self, settings: Settings, repository: Path, scratch: Path, listener: Listener) -> None:
        self.settings = settings
        self.held: dict[str, Build] = {}
        self.wanted: Sequence[str] = ()
        """The commits whose trees should be the last to go, the most needed first."""
        self._repository, self._scratch, self._listener = repository, scratch, listener
        self._ends: list[str] = []

    def check_out(self, commit: str) -> Build:
        """The first two commits to come are the ends."""
        if len(self.held) >= MOST_TREES:
            order = [*self._ends, *self.wanted]
            self.remove(max(self.held, key=lambda held: order.index(held) if held in order else len(order)))
        with ExitStack() as cleanup:
            root = self._scratch / commit[:12]
            tree = cleanup.enter_context(worktree(commit, commit[:7], root, self._repository))
            self.held[commit] = Build(tree, cleanup.pop_all())
        self._ends = [*self._ends, commit][:2]
        return self.held[commit]

    def trees(self, commits: Mapping[str, str]) -> Trees:
        """The trees of some commits, by the names of the sides that they are to be."""
        sides = {name: self.held[commit].tree for name, commit in commits.items()}
        return Trees(sides, [*(tree.root for tree in sides.values()), self._repository], self._scratch)

    def set_up(self, side: SideSpec, sides: Sequence[SideSpec], trees: Trees) -> None:
        if side.setup:
            self._listener(Progress(f"setting up {trees.sides[side.name].label}"))
        with guarding_shared_packages(side, sides, trees):
            set_up(side, trees, self.settings.workers)

    def plan(self, sides: Sequence[SideSpec], trees: Trees) -> tuple[list[Sweep], list[str]]:
        settings = self.settings
        return plan_built_sides(sides, trees, settings.request, settings.suites, settings.workers)

    def remove(self, commit: str) -> None:
        if commit in self.held and commit not in self._ends:
            self.held.pop(commit).cleanup.close()

    def close(self) -> None:
        with ExitStack() as cleanup:  # It goes on to the others if one is interrupted.
            for build in self.held.values():
                cleanup.push(build.cleanup)
