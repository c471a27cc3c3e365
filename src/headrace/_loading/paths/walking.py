"""Walking a tree of folders, on disk or elsewhere. A folder's name is its relative path and a slash."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from headrace._loading.errors import SampleError, unreadable
from headrace._loading.paths.scans import FolderLink, Map, Scan, scan_folders

# Folders that link to one another have a number of paths that grows with the factorial of their count.
_MAX_PATHS_TO_A_LINK = 100
_FOLDERS_AT_ONCE = 512  # It bounds the memory that their links take.


class Entries(NamedTuple):
    """The visible names in one folder, sorted."""

    files: list[str]
    folders: list[str]


class Tree(Protocol):
    def entries(self, folder: str) -> Entries:
        """Raises OSError."""

    def is_folder(self, name: str) -> bool:
        """For a name that the user has spelt out. Raises an error if it is missing."""

    def place(self, name: str) -> str:
        """What a message calls it."""

    def expect_entries(self, folders: Sequence[str], enters: Callable[[str], bool] | None = None) -> None:
        """A hint that their `entries` will be asked for, and those of all below whose names pass `enters`."""

    def expect_names(self, names: Sequence[str]) -> None:
        """A hint that `is_folder` will be asked of them."""


class Status(NamedTuple):
    mode: int
    size: int
    modified_ns: int


@dataclass
class Found:
    """Paths from the folder in which a search has started."""

    files: list[str] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)
    damage: list[SampleError] = field(default_factory=list)


class LocalTree:
    """Follows links, except those that lead back to a folder above them. A broken link is a file."""

    def __init__(self, root: str, map_calls: Map) -> None:
        self.root, self._map = root.rstrip("/") + "/", map_calls
        self._entries: dict[str, Entries] = {}
        self._scans: dict[str, Scan] = {}  # Of folders whose entries are expected.
        self._statuses: dict[str, Status | None] = {}
        self._linking: dict[str, str] = {}  # The real path of each folder that holds a link to a folder.
        self._paths_to: Counter[str] = Counter()

    def entries(self, folder: str) -> Entries:
        if folder not in self._entries:
            scan = self._scans.pop(folder, None) or scan_folders([self.place(folder)], self._map)[0]
            if scan.error:
                raise scan.error
            if scan.links:
                self._linking[folder] = scan.real_path
                scan.folders += [link.name for link in scan.links if not self._loops(folder, link)]
            self._entries[folder] = Entries(sorted(scan.files), sorted(scan.folders))
        return self._entries[folder]

    def expect_entries(self, folders: Sequence[str], enters: Callable[[str], bool] | None = None) -> None:
        """Goes down level by level. Links wait for `entries`, which knows whether they loop."""
        unseen = [each for each in folders if each not in self._scans and each not in self._entries]
        while unseen:
            some, unseen[-_FOLDERS_AT_ONCE:] = unseen[-_FOLDERS_AT_ONCE:], []
            for folder, scan in zip(some, scan_folders(list(map(self.place, some)), self._map), strict=True):
                self._scans[folder] = scan
                unseen += (f"{folder}{name}/" for name in scan.folders if enters and enters(name))

    def expect_names(self, names: Sequence[str]) -> None:
        unseen = [name for name in names if name not in self._statuses]
        self._statuses.update(zip(unseen, self._map(_status, list(map(self.place, unseen))), strict=True))

    def status(self, name: str) -> Status:
        """Of a folder or a regular file. Anything else raises an error."""
        if name not in self._statuses:
            self._statuses[name] = _status(self.place(name))
        if (status := self._statuses[name]) is None:
            raise FileNotFoundError(f"{self.place(name)}: no such file or folder")
        if not (stat.S_ISREG(status.mode) or stat.S_ISDIR(status.mode)):
            raise ValueError(f"{self.place(name)}: not a folder or a regular file")
        return status

    def is_folder(self, name: str) -> bool:
        return stat.S_ISDIR(self.status(name).mode)

    def place(self, name: str) -> str:
        return (self.root + name).rstrip("/") or "/"

    def _loops(self, folder: str, link: FolderLink) -> bool:
        real_link, target = self._linking[folder] + link.name, link.target
        if any(self._linking.get(above, "").startswith(target) for above in _folder_and_above(folder)):
            return True
        self._paths_to[real_link] += 1
        if self._paths_to[real_link] > _MAX_PATHS_TO_A_LINK:
            raise ValueError(
                f"{self.place('')}: folders link to one another, so that more than {_MAX_PATHS_TO_A_LINK} "
                f"paths lead to {real_link}; remove such links"
            )
        return False


def walk(tree: Tree, start: str, enters: Callable[[str], bool] = lambda _: True) -> Found:
    """All that is visible under the folder `start`, with the files in the order of ImageFolder."""
    found, pending, files_in = Found(), [""], dict[str, list[str]]()
    while pending:
        folder = pending.pop()
        files_in[folder], inner = entries_or_damage(tree, start + folder, found.damage)
        found.folders.update(folder + name for name in inner)
        if entered := [f"{folder}{name}/" for name in inner if enters(name)]:
            tree.expect_entries([start + each for each in entered], enters)
            pending += reversed(entered)
    for folder in sorted(files_in, key=_folder_order):
        found.files += [folder + name for name in files_in[folder]]
    return found


def entries_or_damage(tree: Tree, folder: str, damage: list[SampleError]) -> Entries:
    try:
        return tree.entries(folder)
    except OSError as error:
        damage.append(unreadable(tree.place(folder), error))
        return Entries([], [])


def _folder_order(folder: str) -> tuple[str, str]:
    """ImageFolder goes by class, and within a class by the folder's whole path."""
    return folder.partition("/")[0], folder.rstrip("/")


def _status(path: str) -> Status | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (A Path takes longer to make than the system to answer.)
    except (OSError, ValueError):
        return None
    return Status(status.st_mode, status.st_size, status.st_mtime_ns)


def _folder_and_above(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder[: folder.rfind("/", 0, -1) + 1]
    yield ""
