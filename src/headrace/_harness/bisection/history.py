"""What bisection asks of git. Nothing here changes the repository."""

from dataclasses import dataclass

from headrace._harness.ab.commands import git
from headrace._results.errors import InputError


@dataclass(frozen=True)
class Commit:
    """A commit, as the report names it."""

    id: str
    subject: str
    author: str


def resolve_ends(good: str, bad: str) -> tuple[str, str]:
    """The commits that `--good` and `--bad` name, of which the first is an ancestor of the second."""
    first, last = _resolve("--good", good), _resolve("--bad", bad)
    if first == last:
        raise InputError(f"--good {good} and --bad {bad} are the same commit; give an earlier one as --good")
    base = git("merge-base", first, last).output
    if base == last:
        raise InputError(f"--good {good} comes after --bad {bad}, which is the wrong order; swap them")
    if not base:
        raise InputError(
            f"--good {good} and --bad {bad} share no history; give an ancestor of {bad} as --good, "
            "and in a shallow clone run `git fetch --unshallow` first"
        )
    if base != first:
        raise InputError(
            f"--good {good} is not an ancestor of --bad {bad}; start where they part, with --good {base[:12]}"
        )
    return first, last


def _resolve(flag: str, text: str) -> str:
    found = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{text}^{{commit}}")
    if found.status or not found.output.isalnum():  # Git answers "^main" with "^" and a commit.
        raise InputError(f"{flag} {text}: no such git revision; in a shallow clone, fetch it first")
    return found.output


class History:
    """The commits of the repository that holds the current folder."""

    def line(self, good: str, bad: str) -> list[str]:
        """A chain of parents from `good` to `bad`, with both. It takes a merge's first parent if it can."""
        listed = _ask("rev-list", "--parents", "--ancestry-path", f"{good}..{bad}", "--")
        parents = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
        line = [bad]
        while line[-1] != good:
            line.append(next(parent for parent in parents[line[-1]] if parent in parents or parent == good))
        return line[::-1]

    def between(self, good: str, bad: str) -> list[str]:
        """The commits that `bad` has and `good` lacks, on all branches, oldest first."""
        return _ask("rev-list", "--topo-order", "--reverse", f"{good}..{bad}", "--").split()

    def branches(self, commit: str, parent: str) -> list[tuple[str, str]]:
        """Where each branch that `commit` merged into `parent` forked from it, and the branch's tip."""
        tips = [tip for tip in _ask("rev-parse", f"{commit}^@").split() if tip != parent]
        forks = [(git("merge-base", parent, tip).output, tip) for tip in tips]
        return [(fork, tip) for fork, tip in forks if fork and fork != tip]

    def describe(self, commits: list[str]) -> list[Commit]:
        found: list[Commit] = []
        for start in range(0, len(commits), 1000):  # A command line has a limit.
            listed = _ask(
                "rev-list",
                "--no-walk=unsorted",
                "--encoding=UTF-8",
                "--format=%x00%H%x00%s%x00%aN%x00",
                *commits[start : start + 1000],
                "--",
            ).split("\0")
            found += map(Commit, listed[1::4], listed[2::4], listed[3::4])
        return found


def _ask(*arguments: str) -> str:
    done = git(*arguments)
    if done.status:
        raise InputError(f"git cannot read the history: {done.last_words}")
    return done.output
