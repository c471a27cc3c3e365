"""A tar's members, in the ustar, GNU and pax formats.

Not `tarfile`, which takes longer over a WebDataset sample's headers than a worker takes to decode its photo.
"""

import os
import re
import sys
import zlib
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple, Protocol

BLOCK = 512

_END = bytes(BLOCK)
_MAX_EXTENSION_BYTES = 1 << 24
_NAME_CODEC = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
_BLANKS = 8 * ord(" ")
_USUAL_NUMBERS = re.compile(rb"([0-7]{11})[\0 ].{12}([0-7]{6})\0", re.DOTALL)  # The size and the checksum.
_USEFUL_RECORD = re.compile(rb"path=|size=|GNU\.sparse\.")


class Kind(Enum):
    FILE = auto()
    FOLDER = auto()
    HARD_LINK = auto()
    SYMBOLIC_LINK = auto()
    SPARSE = auto()
    OTHER = auto()


_KINDS = {
    **dict.fromkeys(b"0\x007", Kind.FILE),
    ord("1"): Kind.HARD_LINK,
    ord("2"): Kind.SYMBOLIC_LINK,
    ord("5"): Kind.FOLDER,
    ord("S"): Kind.SPARSE,
}
_WITHOUT_CONTENT = b"123456"
_LONG = {ord("L"): b"path", ord("K"): b"linkpath"}
_EXTENSIONS, _GLOBAL = b"xXLK", ord("g")


class BadHeaderError(ValueError):
    """The tar is cut off or damaged there."""


class Tape(Protocol):
    def read(self, size: int, /) -> bytes: ...
    def seek(self, offset: int, /) -> object:
        """Only ever forwards."""


class Member(NamedTuple):
    name: str
    kind: Kind
    offset: int
    size: int
    target: str
    """Of a link."""


def is_plain_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def members(tape: Tape) -> Iterator[Member]:
    """At each, the tape stands at the member's content, which the caller may read."""
    offset, extended = 0, dict[bytes, bytes]()
    while (header := tape.read(BLOCK)) != _END:
        size, flag, offset = _checked_size(header), header[156], offset + BLOCK
        if flag in _EXTENSIONS:
            if size > _MAX_EXTENSION_BYTES:
                raise BadHeaderError
            content = tape.read(size)
            if flag in _LONG:
                extended[_LONG[flag]] = _text(content)
            elif _USEFUL_RECORD.search(content):  # Most hold only times.
                extended |= _pax_records(content)
        elif flag != _GLOBAL:
            kind, name = _KINDS.get(flag, Kind.OTHER), _text(header[:100])
            if header[345] and header[257:263] == b"ustar\0":
                name = _text(header[345:500]) + b"/" + name
            if extended:
                name = extended.get(b"GNU.sparse.name") or extended.get(b"path") or name
                size = _decimal(extended[b"size"]) if b"size" in extended else size
                kind = Kind.SPARSE if any(key.startswith(b"GNU.sparse.") for key in extended) else kind
            has_more = flag == ord("S") and header[482]  # An old sparse file's map goes on in further blocks.
            while has_more:
                has_more, offset = any(tape.read(BLOCK)[504:505]), offset + BLOCK
            size = 0 if flag in _WITHOUT_CONTENT else size
            kind = Kind.FOLDER if flag == 0 and name.endswith(b"/") else kind
            target = os.fsdecode(extended.get(b"linkpath") or _text(header[157:257])) if not size else ""
            extended = {}
            yield Member(name.decode(*_NAME_CODEC), kind, offset, size, target)
        offset += size + -size % BLOCK
        tape.seek(offset)
    if extended:
        raise BadHeaderError


def _checked_size(header: bytes) -> int:
    """Adler's lower half is a sum of bytes, and a hundred times faster than `sum`."""
    if len(header) < BLOCK:
        raise BadHeaderError
    field = header[148:156]
    if usual := _USUAL_NUMBERS.match(header, 124):
        size, stated = int(usual[1], 8), int(usual[2], 8)
    else:
        size, stated = _number(header[124:136]), _number(field)
    total = zlib.adler32(header, _BLANKS) - zlib.adler32(field, 0) & 0xFFFF  # The field counts as blanks.
    if total != stated:
        blanked = header[:148] + b" " * len(field) + header[156:]
        if stated not in (
            sum(blanked),
            sum(memoryview(blanked).cast("b")),
        ):  # Old programs added signed bytes.
            raise BadHeaderError
    return size


def _text(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _number(field: bytes) -> int:
    if field[0] == 0x80 and not any(field[1:-7]):  # Binary, for 8 GiB and more.
        return int.from_bytes(field[-7:])
    digits = _text(field).strip() or b"0"
    if digits.strip(b"01234567"):
        raise BadHeaderError
    return int(digits, 8)


def _decimal(digits: bytes) -> int:
    if not digits.isdigit() or len(digits) > 17:
        raise BadHeaderError
    return int(digits)


def _pax_records(content: bytes) -> dict[bytes, bytes]:
    """Each is `LENGTH KEY=VALUE` and a newline."""
    records: dict[bytes, bytes] = {}
    start = 0
    while start < len(content) and content[start]:
        space = content.find(b" ", start)
        end = start + _decimal(content[start:space])
        key, equals, value = content[space + 1 : end].partition(b"=")
        if not equals or end > len(content) or not value.endswith(b"\n"):
            raise BadHeaderError
        records[key], start = value[:-1], end
    return records
