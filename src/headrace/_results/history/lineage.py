"""The line of commits that a history follows, from git or else from what the runs recorded."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from headrace._results.project import Commit
from headrace._results.run import Run
from headrace._results.series import with_zone

FirstParents = Callable[[str], Sequence[str]]
"""Gives a revision's commits along their first parents, oldest first. Empty if it is unknown."""

_TRUNKS = ("main", "master")
_LEAST_ON_TRUNK = 3  # A trunk with fewer measured commits has no history to show.


@dataclass(frozen=True)
class Lineage:
    branch: str | None
    places: Mapping[str, int]
    """The order of the measured commits that are on the line."""
    parents: Mapping[str, str]
    """Each one's first parent, where it is known."""

    def are_neighbours(self, old: Commit | None, new: Commit | None) -> bool:
        """Whether no commit lies between two that are on the line."""
        if not (old and new):
            return False
        if parent := self.parents.get(new.id):
            return parent == old.id
        return bool(old.depth and new.depth == old.depth + 1)


def trace_lineage(runs: Sequence[Run], first_parents: FirstParents, branch: str | None = None) -> Lineage:
    """Follows `branch`: by default the trunk, or else the branch with the most measured commits."""
    commits: dict[str, Commit] = {}
    branches: dict[str | None, set[str]] = defaultdict(set)
    for run in sorted(runs, key=lambda run: with_zone(run.started).timestamp() if run.started else 0):
        if run.commit and not run.commit.dirty and not run.side:
            known = commits.get(run.commit.id)
            commits[run.commit.id] = known if known and known.depth else run.commit
            branches[run.commit.branch].add(run.commit.id)
    if not commits:
        return Lineage(None, {}, {})
    parents = {id: commit.parent for id, commit in commits.items() if commit.parent}
    by_use = sorted(filter(None, branches), key=lambda name: -len(branches[name]))

    lines: dict[str, list[str]] = {}
    for name in [branch] if branch else dict.fromkeys([*_TRUNKS, *by_use[:1], "HEAD"]):
        line = max(first_parents(name), first_parents(f"origin/{name}"), key=len)
        parents |= {child: parent for parent, child in pairwise(line) if child in commits}
        if measured := [id for id in line if id in commits]:
            # Commits that are newer than this clone still belong to the branch that they were measured on.
            later = _recorded_line(commits, branches[name] - set(line), ())
            lines[name] = measured + [
                id for id in later if _follows(commits[id], commits[measured[-1]], line)
            ]
        if name in _TRUNKS and len(lines.get(name, ())) >= _LEAST_ON_TRUNK:
            break
    if not lines:
        for name in [branch] if branch else [name for name in (*_TRUNKS, *by_use[:1]) if name in by_use]:
            if branches[name]:
                lines[name] = _recorded_line(commits, branches[name], branches[None])
    if not lines:
        return Lineage(branch, _places([] if branch else _recorded_line(commits, (), commits)), parents)
    trunks = [name for name in _TRUNKS if len(lines.get(name, ())) >= _LEAST_ON_TRUNK]
    chosen = max(trunks or lines, key=lambda name: len(lines[name]))
    return Lineage(chosen, _places(lines[chosen]), parents)


def _places(line: Sequence[str]) -> dict[str, int]:
    return {id: place for place, id in enumerate(line)}


def _follows(commit: Commit, newest: Commit, line: Sequence[str]) -> bool:
    """Whether a commit that is not on git's line lies beyond its end, and was not rewritten."""
    if commit.depth:
        return commit.depth > len(line)
    return bool(commit.date and newest.date and with_zone(commit.date) > with_zone(newest.date))


def _recorded_line(commits: Mapping[str, Commit], named: Iterable[str], detached: Iterable[str]) -> list[str]:
    """Orders a branch's commits, and the detached ones that fit among them, as back-filled ones do."""
    sure = set(named)
    ids = sure.union(detached)
    own = [commit for id, commit in commits.items() if id in ids]  # In the order of their first runs.
    # Of rivals for one place, such as a commit and its amendment, the line has the one with a child.
    with_child = {commit.parent for commit in own}
    claims = Counter(commit.depth or commit.parent for commit in own)
    del claims[None]
    if len(claims) == 1 and sure == ids:
        claims.clear()  # Versions of one commit, amended again and again, are a history of their own.
    winners = {
        commit.depth or commit.parent: commit.id
        for commit in sorted(own, key=lambda commit: (commit.id in sure, commit.id in with_child))
        if commit.id in sure or commit.id in with_child
    }
    own = [c for c in own if claims[place := c.depth or c.parent] < 2 or winners.get(place) == c.id]
    line = [commit.id for commit in _in_order(own)]
    while sure and line and line[-1] not in sure:
        line.pop()  # Beyond the branch's end, a detached commit may be a pull request's.
    return line


def _in_order(commits: list[Commit]) -> list[Commit]:
    """By depth, or else by date, where a parent precedes its child. Ties stay as they are."""
    if all(commit.date for commit in commits):
        commits = sorted(commits, key=lambda c: (with_zone(c.date) if c.date else 0, c.depth or 0))
    if all(commit.depth for commit in commits):
        return sorted(commits, key=lambda commit: commit.depth or 0)
    waiting = {commit.id: commit for commit in commits}
    ordered: list[Commit] = []
    for commit in commits:
        ancestors, id = [], commit.id
        while found := waiting.pop(id, None):
            ancestors.append(found)
            id = found.parent or ""
        ordered += reversed(ancestors)
    return ordered
