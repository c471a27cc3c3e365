"""A tar's members, in the ustar, GNU and pax formats.

Not `tarfile`, which takes longer over a WebDataset sample's headers than a worker takes to decode its photo.
"""

import re
import sys
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple, Protocol

from headrace._loading import _native

BLOCK = 512

_END = bytes(BLOCK)
_MAX_EXTENSION_BYTES = 1 << 24
_NAME_CODEC = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
_OLD_SPARSE = ord("S")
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
    _OLD_SPARSE: Kind.SPARSE,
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
        if not (fields := _native.tar_header(header)):
            raise BadHeaderError
        (flag, size, name, target), offset = fields, offset + BLOCK
        if flag in _EXTENSIONS:
            if size > _MAX_EXTENSION_BYTES:
                raise BadHeaderError
            content = tape.read(size)
            if flag in _LONG:
                extended[_LONG[flag]] = content.partition(b"\0")[0]
            elif _USEFUL_RECORD.search(content):  # Most hold only times.
                extended |= _pax_records(content)
        elif flag != _GLOBAL:
            kind = _KINDS.get(flag, Kind.OTHER)
            if extended:
                name = extended.get(b"GNU.sparse.name") or extended.get(b"path") or name
                target = extended.get(b"linkpath") or target
                size = _decimal(extended[b"size"]) if b"size" in extended else size
                kind = Kind.SPARSE if any(key.startswith(b"GNU.sparse.") for key in extended) else kind
                extended = {}
            has_more = flag == _OLD_SPARSE and header[482]  # Its map goes on in further blocks.
            while has_more:
                has_more, offset = any(tape.read(BLOCK)[504:505]), offset + BLOCK
            size = 0 if flag in _WITHOUT_CONTENT else size
            kind = Kind.FOLDER if flag == 0 and name.endswith(b"/") else kind
            yield Member(name.decode(*_NAME_CODEC), kind, offset, size, target.decode(*_NAME_CODEC))
        offset += size + -size % BLOCK
        tape.seek(offset)
    if extended:
        raise BadHeaderError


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
