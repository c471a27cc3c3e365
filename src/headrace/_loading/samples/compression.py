"""The compressed forms of a tar, which can only be read from start to end."""

import zlib
from importlib import import_module
from io import BufferedIOBase
from typing import BinaryIO, cast

ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
HEAD_BYTES = 512

# By their first bytes. A module is imported when it is needed, since a Python may be built without it.
_MODULES = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
_ZSTD_START = b"\x28\xb5\x2f\xfd"


def is_plain_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def compression_of(head: bytes, name: object) -> str | None:
    """Raises ValueError for another kind of archive."""
    if is_plain_tar(head):
        return None
    if head.startswith(_ZSTD_START):
        raise ValueError(f"{name}: a Zstandard archive; unpack it to a folder or a tar")
    if head.startswith(ZIP_STARTS):
        raise ValueError(f"{name}: a zip, and no tar; give it a name that ends in .zip")
    return next((module for magic, module in _MODULES.items() if head.startswith(magic)), None)


def decompressed(file: BinaryIO, compression: str) -> BufferedIOBase:
    return cast(BufferedIOBase, import_module(compression).open(file))


def damage_errors(compression: str | None) -> tuple[type[Exception], ...]:
    """What reading a damaged or cut-off file raises."""
    own = [import_module("lzma").LZMAError] if compression == "lzma" else []
    return (OSError, EOFError, zlib.error, *own)
