"""What a tar holds and where, and whether it is whole."""

import os
import posixpath
import tarfile
from typing import BinaryIO, NamedTuple

from headrace._loading.sources.names import is_hidden

_MAX_LINKS = 40  # In a row, as in Linux.
_MAX_PADDING = 1 << 20


class Extent(NamedTuple):
    offset: int
    size: int


class Contents(NamedTuple):
    """Without hidden names, and without a last file that is cut off."""

    files: list[tuple[str, Extent]]
    folders: list[str]
    damage: str | None


def read_contents(file: BinaryIO) -> Contents:
    length = os.fstat(file.fileno()).st_size
    members: list[tuple[str, Extent | str]] = []  # A link has its target's name.
    folders: list[str] = []
    damage = None
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            while member := archive.next():
                name = _clean(member.name)
                if member.isreg() and member.offset_data + member.size <= length:
                    members.append((name, Extent(member.offset_data, member.size)))
                elif member.islnk() or member.issym():
                    start = posixpath.dirname(name) if member.issym() else ""
                    members.append((name, _clean(posixpath.join(start, member.linkname))))
                elif member.isdir() and name:
                    folders.append(name)
            # tarfile takes a missing or unreadable header for the end, and does not look past the end.
            file.seek(archive.offset)
            rest = file.read(_MAX_PADDING)
            if not rest.startswith(bytes(tarfile.BLOCKSIZE)):
                raise tarfile.ReadError
            if rest.strip(b"\0"):
                damage = "data follows the end of the tar; list tars one by one, or join them with `tar -A`"
    except (tarfile.TarError, ValueError, OverflowError):
        damage = (
            f"the tar is cut off or damaged after {members[-1][0]}" if members else "not a tar, or cut off"
        )

    by_name = dict(members)
    files = [(name, _resolve(target, by_name)) for name, target in members if _is_shown(name)]
    return Contents(files, list(filter(_is_shown, folders)), damage)


def _clean(name: str) -> str:
    """Without a leading `./`, `../` or `/`."""
    return posixpath.normpath("/" + name).lstrip("/")


def _is_shown(name: str) -> bool:
    return not any(map(is_hidden, name.split("/")))


def _resolve(target: Extent | str, by_name: dict[str, Extent | str]) -> Extent:
    """A link that leads out of the archive is an empty file, which fails when it is loaded."""
    for _ in range(_MAX_LINKS):
        if isinstance(target, Extent):
            return target
        target = by_name.get(target, target)
    return Extent(0, 0)
