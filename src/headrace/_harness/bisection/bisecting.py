"""A whole bisection: build the ends, show the slowdown, and search."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from headrace._harness.ab.installed import changes_behind_an_install
from headrace._harness.ab.planning import blaming
from headrace._harness.ab.shared_code import unbuilt_changes
from headrace._harness.ab.trees import current_repository, scratch_folder
from headrace._harness.bisection.benchmark_code import BenchmarkCode
from headrace._harness.bisection.builds import Builds, Settings
from headrace._harness.bisection.commit_bench import CommitBench
from headrace._harness.bisection.ends import Slowdown, compare_ends
from headrace._harness.bisection.history import Commit, History, resolve_ends
from headrace._harness.bisection.search import Finding, Search
from headrace._harness.schedule import Progress
from headrace._results.case import Case
from headrace._results.comparison.criteria import Criteria
from headrace._results.comparison.result import Comparison
from headrace._results.errors import InputError


@dataclass(frozen=True)
class Bisection:
    """All that a bisection has learnt. Without a `slowdown` there was no search."""

    good: str
    bad: str
    ends: Comparison
    notes: list[str]
    slowdown: Slowdown | None = None
    finding: Finding | None = None
    candidates: list[Commit] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    pairs: int = 0
    """Of the followed case."""


class Ends(NamedTuple):
    """How the bad commit compares with the good one."""

    comparison: Comparison
    slowdown: Slowdown | None
    notes: list[str]

    def noting(self, note: str) -> "Ends":
        return self._replace(notes=[*self.notes, note])


class Onlooker(Protocol):
    """Hears how a bisection goes."""

    def planned(self, cases: list[Case]) -> None: ...

    def progress(self, progress: Progress) -> None: ...

    def following(self, ends: Comparison, slowdown: Slowdown) -> None: ...

    def say(self, line: str) -> None:
        """Gets each step's result."""
        ...


def find_commit(
    good: str, bad: str, settings: Settings, criteria: Criteria, most_pairs: int, onlooker: Onlooker
) -> Bisection:
    """`good` and `bad` are as the user typed them. Whatever this makes is gone when it returns."""
    repository = current_repository()
    first, last = resolve_ends(good, bad)
    sides = [settings.side("good", good), settings.side("bad", bad)]
    with (
        scratch_folder(settings.workers) as scratch,
        closing(Builds(settings, repository, scratch, onlooker.progress)) as builds,
        ExitStack() as preparations,
    ):
        for side, commit in zip(sides, (first, last), strict=True):
            with blaming(side):
                builds.check_out(commit)
        trees, good_tree = builds.trees({"good": first, "bad": last}), builds.trees({"good": first})
        code = BenchmarkCode(settings, builds.trees({"bad": last}))
        changed = ", ".join(code.other_versions(good_tree))
        code.put_into(good_tree)
        for side in sides:
            with blaming(side):
                builds.set_up(side, sides, trees)

        def compare() -> Ends:
            sweeps, notes = builds.plan(sides, trees)
            onlooker.planned([case for sweep in sweeps for case in sweep.run.cases])
            notes += unbuilt_changes(sides, trees)
            notes += changes_behind_an_install(sides, trees, settings.request.target, settings.workers.env)
            found = compare_ends(sides, sweeps, criteria, most_pairs, preparations, onlooker.progress)
            return Ends(*found, notes)

        if changed:
            ends = _with_either_version(compare, lambda: code.restore(good_tree), changed, bad, onlooker.say)
        else:
            ends = compare()
        if not (slowdown := ends.slowdown):
            return Bisection(first, last, ends.comparison, ends.notes)
        onlooker.following(ends.comparison, slowdown)
        history, bench = History(), CommitBench(builds, code, first, last, slowdown, onlooker.progress)
        finding = Search(bench, history, first, last, slowdown.whole, most_pairs, onlooker.say).run()
        notes = list(ends.notes)
        if finding.before and finding.after:
            for place in code.changed_by(finding.before, finding.after):
                notes.append(f"That step changes {place}, so the benchmark itself may do more work.")
    candidates, pairs = history.describe(finding.candidates), len(slowdown.whole.changes) + bench.pairs
    return Bisection(first, last, ends.comparison, notes, slowdown, finding, candidates, bench.skipped, pairs)


def _with_either_version(
    compare: Callable[[], Ends], restore: Callable[[], None], files: str, bad: str, say: Callable[[str], None]
) -> Ends:
    """Compare the ends with one version of the benchmark's `files`, and failing that with their own.

    The timed code may be in those files, or old commits may lack what the new version calls.
    """
    try:
        ends = compare()
        if ends.slowdown:
            return ends.noting(f"{files} changed on the way, so every commit ran the version of {bad}.")
        cause = "shows no slowdown"
    except InputError:
        cause = "does not run on both ends"
    say(f"{files} as of {bad} {cause}; trying each commit's own")
    restore()
    return compare().noting(f"{files} as of {bad} {cause}, so each commit ran its own version.")
