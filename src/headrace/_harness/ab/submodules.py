"""Filling a worktree's submodules from the user's own clones of them, without the network.

Each becomes a repository of its own. As a worktree it would share its settings with the user's clone, and
`git submodule update` in a set-up command would point that clone at our temporary folder.
"""

from collections.abc import Iterator
from pathlib import Path

from headrace._harness.ab.commands import git

_SUBMODULE_MODE = "160000"


def fill_submodules(root: Path, source: Path) -> list[Path]:
    """Check out the commits that `root` records, from the same places in `source`. Gives those it lacks."""
    empty = []
    for path, commit in _submodules(root):
        if _copy(source / path, commit, root / path):
            empty += [path / inner for inner in fill_submodules(root / path, source / path)]
        else:
            empty.append(path)
    return empty


def _submodules(root: Path) -> Iterator[tuple[Path, str]]:
    if (root / ".gitmodules").exists():
        for entry in git("-C", root, "ls-tree", "-r", "-z", "HEAD").output.split("\0"):
            facts, _, path = entry.partition("\t")
            if facts.startswith(_SUBMODULE_MODE):
                yield Path(path), facts.split()[2]


def _copy(clone: Path, commit: str, folder: Path) -> bool:
    if not (clone / ".git").exists() or git("-C", clone, "cat-file", "-e", commit).status:
        return False
    steps: list[list[str | Path]] = [
        ["init", "--quiet"],
        ["fetch", "--quiet", "--depth", "1", clone, commit],
        ["checkout", "--quiet", "--detach", commit],
    ]
    return not any(git("-C", folder, *step).status for step in steps)
