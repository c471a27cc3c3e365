"""What a tar holds and where, and whether it is whole."""

import os
import posixpath
import tarfile
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO, cast

from headrace._loading.sources.catalog import Extent
from headrace._loading.sources.compression import damage_errors, decompressed
from headrace._loading.sources.names import is_hidden

MAX_LABEL_BYTES = 64

_MAX_LINKS = 40  # In a row, as in Linux.
_MAX_PADDING = 1 << 20
_HEADER_ERRORS: tuple[type[Exception], ...] = (tarfile.TarError, ValueError, OverflowError)


@dataclass
class Contents:
    """Without hidden names, and without a last file that is cut off."""

    files: list[tuple[str, Extent]] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    small: dict[Extent, bytes] = field(default_factory=dict)
    """The start of each member that may be a label. A compressed tar cannot go back for them."""
    sparse: list[str] = field(default_factory=list)
    """Files that are stored without their holes, and so have no extent."""
    damage: str | None = None


class _Trail:
    """A file that remembers its last read, since going back in a compressed one means starting again."""

    def __init__(self, file: BinaryIO, compression: str | None) -> None:
        self._file = decompressed(file, compression) if compression else file
        self._errors = damage_errors(compression)
        self._failure: Exception | None = None  # tarfile swallows some, and turns others into its own.
        self.tell = self._file.tell
        self.last = b""
        self.reached = 0

    def read(self, size: int) -> bytes:
        try:
            self.last = self._file.read(size)
        except self._errors as error:
            self._failure = error
            raise
        self.reached = self.tell()
        return self.last

    def seek(self, offset: int) -> int:
        try:
            return self._file.seek(offset)
        except self._errors as error:
            self._failure = error
            raise

    def damage(self) -> Exception | None:
        """Reads on to the checksum at the end. A file that is merely cut off has no damage before the cut."""
        with suppress(*self._errors):
            while not self._failure and self.read(_MAX_PADDING):
                pass
        return None if isinstance(self._failure, EOFError) else self._failure


def read_contents(file: BinaryIO, compression: str | None) -> Contents:
    trail = _Trail(file, compression)
    members: list[tuple[str, Extent | str]] = []  # A link has its target's name.
    contents = Contents()
    try:
        _walk(trail, members, contents)
        # tarfile does not look past the end.
        if trail.read(_MAX_PADDING).strip(b"\0"):
            contents.damage = (
                "data follows the end of the tar; list tars one by one, or join them with `tar -A`"
            )
    except _HEADER_ERRORS + damage_errors(compression):
        contents.damage = (
            f"the tar is cut off or damaged after {members[-1][0]}" if members else "not a tar, or cut off"
        )

    length = trail.reached if compression else os.fstat(file.fileno()).st_size
    if compression and members and (error := trail.damage()):
        return Contents(damage=f"the compressed data is damaged at an unknown place ({error})")
    if members and isinstance(last := members[-1][1], Extent) and last.offset + last.size > length:
        members.pop()
    by_name = dict(members)
    contents.files = [(name, _resolve(target, by_name)) for name, target in members if _is_shown(name)]
    return contents


def _walk(trail: _Trail, members: list[tuple[str, Extent | str]], contents: Contents) -> None:
    with tarfile.open(fileobj=cast(BinaryIO, trail), mode="r:") as archive:
        while member := archive.next():
            vars(archive)["members"].clear()  # It would keep half a kilobyte for each.
            name = _clean(member.name)
            if member.size < 0:  # Some releases of tarfile would go back, and round for ever.
                raise tarfile.ReadError
            if member.issparse():
                contents.sparse += [name] if _is_shown(name) else []
            elif member.isreg():
                members.append((name, extent := Extent(member.offset_data, member.size)))
                if member.size <= MAX_LABEL_BYTES or name.lower().endswith(".cls"):
                    contents.small[extent] = trail.read(min(member.size, MAX_LABEL_BYTES))
            elif member.islnk() or member.issym():
                start = posixpath.dirname(name) if member.issym() else ""
                members.append((name, _clean(posixpath.join(start, member.linkname))))
            elif member.isdir() and name and _is_shown(name):
                contents.folders.append(name)
    if trail.last != bytes(tarfile.BLOCKSIZE):  # tarfile takes a missing or unreadable header for the end.
        raise tarfile.ReadError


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
