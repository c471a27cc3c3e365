"""Filling a worktree's submodules from the user's own clones of them, without the network.

Each becomes a repository of its own. As a worktree it would share its settings with the user's clone, and
`git submodule update` in a set-up command would point that clone at our temporary folder.
"""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from headrace._harness.ab.commands import git
from headrace._results.errors import InputError

_SUBMODULE_MODE = "160000"


def fill_submodules(root: Path, source: Path) -> list[Path]:
    """Check out the commits that `root` records. Gives the submodules that `source` has no clone of."""
    empty = []
    for path, commit in _submodules(root):
        if (source / path / ".git").exists():
            _copy(source / path, commit, root / path)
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


def _copy(clone: Path, commit: str, folder: Path) -> None:
    if git("-C", clone, "cat-file", "-e", commit).status:  # Left empty, it would pass for a broken old side.
        fetch = shlex.join(["git", "-C", os.path.relpath(clone), "fetch", "origin", commit])
        raise InputError(f"the submodule {clone.name} lacks this side's commit; run {fetch}")
    steps: list[list[str | Path]] = [
        ["init", "--quiet"],
        ["fetch", "--quiet", "--depth", "1", clone, commit],
        ["checkout", "--quiet", "--detach", commit],
    ]
    for step in steps:
        if (done := git("-C", folder, *step)).status:
            raise InputError(f"git cannot check out the submodule {clone.name}: {done.last_words}")
