"""Giving every commit the bad one's benchmark, so that a change to that is not taken for a slowdown."""

import os
from collections.abc import Iterator
from pathlib import Path
from shutil import copytree

from headrace._harness.ab.commands import git
from headrace._harness.ab.side import copies
from headrace._harness.ab.trees import Trees
from headrace._harness.bisection.builds import Settings
from headrace._harness.plan import describe
from headrace._harness.target_lookup import parse_target

_LONG_AGO = (0, 0)  # Python knows a source by its size and its time in seconds, which two versions may share.


class BenchmarkCode:
    """The TARGET's file, or what a suite's flags name as the project's own code, such as its tests.

    A file replaces a commit's own. A folder may hold the timed code too, so it goes only where there is none.
    Each `Trees` here holds one commit.
    """

    def __init__(self, settings: Settings, bad: Trees) -> None:
        self._replaces = True
        self._sources = {place: path for place in _places(settings) if (path := _within(place, bad))}
        self._contents = {place: _content(path) for place, path in self._sources.items()}
        [tree] = bad.sides.values()
        self._root = tree.root

    def other_versions(self, trees: Trees) -> list[str]:
        """The files of which a commit has a different version."""
        return [
            place
            for place, content in self._contents.items()
            if content is not None and _content(_within(place, trees)) not in (None, content)
        ]

    def put_into(self, trees: Trees) -> None:
        for place, source in self._sources.items():
            if not (path := _within(place, trees)):
                continue
            if not source.is_dir():
                self._put_file(source, self._contents[place], path)
            elif _is_missing(path):
                copytree(source, path, symlinks=True, dirs_exist_ok=True)

    def restore(self, trees: Trees) -> None:
        """Give this commit its own files back, and let later ones keep theirs."""
        self._replaces = False
        for place in self._sources:
            if (path := _within(place, trees)) and os.path.lexists(_set_aside(path)):
                _set_aside(path).replace(path)

    def changed_by(self, before: str, after: str) -> Iterator[str]:
        """The places that differ between two commits, each of which ran its own."""
        for place, source in self._sources.items():
            is_own = source.is_dir() or not self._replaces
            if is_own and git("-C", self._root, "diff-tree", "-r", before, after, "--", source).output:
                yield place

    def _put_file(self, source: Path, content: bytes | None, file: Path) -> None:
        if _content(file) == content:
            return
        if os.path.lexists(file):
            if not self._replaces:
                return
            file.rename(_set_aside(file))
        if content is None:  # The user's own file serves, since no side has one.
            return
        if _is_missing(file.parent):  # Its helpers came with it.
            copytree(source.parent, file.parent, symlinks=True, dirs_exist_ok=True)
            file.unlink()
        file.write_bytes(content)
        os.utime(file, _LONG_AGO)


def _places(settings: Settings) -> list[str]:
    request = settings.request
    if (place := request.target.partition("::")[0]).endswith(".py"):
        return [place]
    benchmarks = describe(parse_target(request.target, settings.suites), settings.workers)
    names = {
        axis.name
        for benchmark in benchmarks
        for axis in benchmark.axes
        if axis.own_code and "Path" in axis.types
    }
    return [text.partition("::")[0] for name in names for text in request.axes.get(name, ()) if text]


def _within(place: str, trees: Trees) -> Path | None:
    """Where a commit would have it, unless that is its whole tree or outside it, as a link may lead."""
    [tree], [copy] = trees.sides.values(), copies(place, trees).values()
    path = copy.resolve() if copy.is_dir() else copy.parent.resolve() / copy.name
    return path if path.parent.is_relative_to(tree.root) else None


def _content(file: Path | None) -> bytes | None:
    return file.read_bytes() if file and file.is_file() else None


def _is_missing(folder: Path) -> bool:
    return not any(folder.iterdir()) if folder.is_dir() else not os.path.lexists(folder)


def _set_aside(file: Path) -> Path:
    return file.with_name(f".{file.name}.own")
