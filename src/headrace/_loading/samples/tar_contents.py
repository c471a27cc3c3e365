"""What a tar holds and where, and whether it is whole."""

import os
import posixpath
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO

from headrace._loading.errors import cause_of, raise_unless_bad_data
from headrace._loading.paths.names import is_hidden
from headrace._loading.samples import tar_headers
from headrace._loading.samples.compression import damage_errors, decompressed
from headrace._loading.samples.old_catalog import Extent
from headrace._loading.samples.tar_headers import BadHeaderError, Kind

MAX_LABEL_BYTES = 64
MAX_PADDING = 1 << 20
DATA_AFTER_END = "data follows the end of the tar; list tars one by one, or join them with `tar -A`"
SPARSE = "it is stored as a sparse file; pack the tar without --sparse"
LABEL_LOST = "its label may be in the part of the tar that is lost"

_MAX_LINKS = 40  # In a row, as in Linux.
_HEADER_ERRORS: tuple[type[Exception], ...] = (BadHeaderError,)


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
    """A file that remembers how far it was read and what failed, since a compressed one cannot go back."""

    def __init__(self, file: BinaryIO, compression: str | None) -> None:
        self._file = decompressed(file, compression) if compression else file
        self._errors = damage_errors(compression)
        self._failure: Exception | None = None
        self.tell = self._file.tell
        self.reached = 0

    def read(self, size: int) -> bytes:
        try:
            content = self._file.read(size)
        except self._errors as error:
            self._failure = error
            raise
        self.reached = self.tell()
        return content

    def seek(self, offset: int) -> int:
        try:
            return self._file.seek(offset)
        except self._errors as error:
            self._failure = error
            raise

    def damage(self) -> Exception | None:
        """Reads on to the checksum at the end. A file that is merely cut off has no damage before the cut."""
        with suppress(*self._errors):
            while not self._failure and self.read(MAX_PADDING):
                pass
        return None if isinstance(self._failure, EOFError) else self._failure


def cut_off(last: str | None) -> str:
    return "not a tar, or cut off" if last is None else f"the tar is cut off or damaged after {last}"


def read_contents(file: BinaryIO, compression: str | None) -> Contents:
    trail = _Trail(file, compression)
    members: list[tuple[str, Extent | str]] = []  # A link has its target's name.
    contents = Contents()
    try:
        _walk(trail, members, contents)
        if trail.read(MAX_PADDING).strip(b"\0"):
            contents.damage = DATA_AFTER_END
    except _HEADER_ERRORS + damage_errors(compression) as error:
        raise_unless_bad_data(error)
        contents.damage = cut_off(members[-1][0] if members else None)

    length = trail.reached if compression else os.fstat(file.fileno()).st_size
    if compression and members and (failure := trail.damage()):
        return Contents(damage=f"the compressed data is damaged at an unknown place ({cause_of(failure)})")
    if members and isinstance(last := members[-1][1], Extent) and last.offset + last.size > length:
        members.pop()
    by_name = dict(members)
    contents.files = [(name, _resolve(target, by_name)) for name, target in members if is_shown(name)]
    return contents


def _walk(trail: _Trail, members: list[tuple[str, Extent | str]], contents: Contents) -> None:
    for member in tar_headers.members(trail):
        name = clean(member.name)
        if member.kind is Kind.FILE:
            members.append((name, extent := Extent(member.offset, member.size)))
            if member.size <= MAX_LABEL_BYTES or name.lower().endswith(".cls"):
                contents.small[extent] = trail.read(min(member.size, MAX_LABEL_BYTES))
        elif member.kind in (Kind.HARD_LINK, Kind.SYMBOLIC_LINK):
            start = posixpath.dirname(name) if member.kind is Kind.SYMBOLIC_LINK else ""
            members.append((name, clean(posixpath.join(start, member.target))))
        elif member.kind is Kind.SPARSE and is_shown(name):
            contents.sparse.append(name)
        elif member.kind is Kind.FOLDER and name and is_shown(name):
            contents.folders.append(name)


def clean(name: str) -> str:
    """Without a leading `./`, `../` or `/`."""
    return posixpath.normpath("/" + name).lstrip("/")


def is_shown(name: str) -> bool:
    return not any(map(is_hidden, name.split("/")))


def _resolve(target: Extent | str, by_name: dict[str, Extent | str]) -> Extent:
    """A link that leads out of the archive is an empty file, which fails when it is loaded."""
    for _ in range(_MAX_LINKS):
        if isinstance(target, Extent):
            return target
        target = by_name.get(target, target)
    return Extent(0, 0)
