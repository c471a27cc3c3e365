"""Walking a tree of folders, on disk or elsewhere. A folder's name is its relative path and a slash."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from headrace._loading.errors import SampleError, raise_unless_bad_data, unreadable
from headrace._loading.paths.names import is_hidden

# Folders that link to one another have a number of paths that grows with the factorial of their count.
_MAX_PATHS_TO_A_LINK = 100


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


@dataclass
class Found:
    """Paths from the folder in which a search has started."""

    files: list[str] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)
    damage: list[SampleError] = field(default_factory=list)


class LocalTree:
    """Follows links, except those that lead back to a folder above them. A broken link is a file."""

    def __init__(self, root: str) -> None:
        self.root = root.rstrip("/") + "/"
        self._entries: dict[str, Entries] = {}
        self._linking: dict[str, str] = {}  # The real path of each folder that holds a link to a folder.
        self._paths_to: Counter[str] = Counter()

    def entries(self, folder: str) -> Entries:
        if folder not in self._entries:
            files, folders = [], []
            with os.scandir(self.place(folder)) as listing:
                for entry in listing:
                    if is_hidden(name := entry.name):
                        continue
                    if not _is_folder(entry):
                        files.append(name)
                    elif not (entry.is_symlink() and self._loops(folder, entry.path)):
                        folders.append(name)
            self._entries[folder] = Entries(sorted(files), sorted(folders))
        return self._entries[folder]

    def is_folder(self, name: str) -> bool:
        path = self.place(name)
        if os.path.isfile(path):  # noqa: PTH113 (A Path takes longer to make than the system to answer.)
            return False
        if os.path.isdir(path):  # noqa: PTH112
            return True
        if os.path.exists(path):  # noqa: PTH110
            raise ValueError(f"{path}: not a folder or a regular file")
        raise FileNotFoundError(f"{path}: no such file or folder")

    def place(self, name: str) -> str:
        return (self.root + name).rstrip("/") or "/"

    def _loops(self, folder: str, link: str) -> bool:
        if folder not in self._linking:
            self._linking[folder] = os.path.realpath(self.place(folder)) + "/"
        real_link = self._linking[folder] + link.rpartition("/")[2]
        target = os.path.realpath(real_link).rstrip("/") + "/"  # Its own path may lead through many links.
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
        pending += (f"{folder}{name}/" for name in reversed(inner) if enters(name))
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


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError as error:  # A link to itself, say. Reading it will name the cause.
        raise_unless_bad_data(error)
        return False


def _folder_and_above(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder[: folder.rfind("/", 0, -1) + 1]
    yield ""
