"""What the file system says of folders, asked many at a time. Nothing here depends on the order of asking."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

from headrace._loading.errors import raise_unless_bad_data
from headrace._loading.paths.names import is_hidden

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Map(Protocol):
    """As the built-in `map`, or one that makes several calls at once."""

    def __call__(self, call: Callable[[_Item], _Result], items: Sequence[_Item], /) -> Iterable[_Result]: ...


class FolderLink(NamedTuple):
    name: str
    target: str
    """Its real path, with a slash."""


@dataclass
class Scan:
    """The visible names in one folder, in no order. A broken link is a file."""

    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    links: list[FolderLink] = field(default_factory=list)
    real_path: str = ""
    """With a slash. It is looked up only if there are `links`."""
    error: OSError | None = None
    """Why the folder cannot be listed."""


def scan_folders(paths: Sequence[str], map_calls: Map) -> list[Scan]:
    """Only links need a call each. Those of all the folders are made together."""
    listed = list(map_calls(_list, paths))
    links = [(place, entry) for place, (_, entries) in enumerate(listed) for entry in entries]
    scans, to_folders = [scan for scan, _ in listed], list[tuple[int, str]]()
    for (place, entry), is_folder in zip(links, map_calls(_is_folder, [e for _, e in links]), strict=True):
        if is_folder:
            to_folders.append((place, entry.name))
        else:
            scans[place].files.append(entry.name)

    linking = sorted({place for place, _ in to_folders})
    for place, path in zip(linking, map_calls(_real_folder, [paths[p] for p in linking]), strict=True):
        scans[place].real_path = path
    # From the real path, since a link's own may lead through more links than Linux follows.
    targets = map_calls(_real_folder, [scans[place].real_path + name for place, name in to_folders])
    for (place, name), target in zip(to_folders, targets, strict=True):
        scans[place].links.append(FolderLink(name, target))
    return scans


def _list(path: str) -> tuple[Scan, list[os.DirEntry[str]]]:
    """Its links are left to be looked at."""
    scan, links = Scan(), []
    try:
        with os.scandir(path) as listing:
            for entry in listing:
                if is_hidden(name := entry.name):
                    continue
                if _is_plain_file(entry):
                    scan.files.append(name)
                elif entry.is_symlink():
                    links.append(entry)
                else:
                    (scan.folders if entry.is_dir() else scan.files).append(name)
    except OSError as error:
        return Scan(error=error), []
    return scan, links


def _is_plain_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file(follow_symlinks=False)
    except OSError as error:  # Where listings give no types. Reading it will name the cause.
        raise_unless_bad_data(error)
        return True


def _is_folder(link: os.DirEntry[str]) -> bool:
    try:
        return link.is_dir()
    except OSError as error:  # A link to itself, say. Reading it will name the cause.
        raise_unless_bad_data(error)
        return False


def _real_folder(path: str) -> str:
    return os.path.realpath(path).rstrip("/") + "/"
