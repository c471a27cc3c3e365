"""A zip's members as its central directory lists them, and the content of one."""

import io
import os
import posixpath
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from headrace._loading._native import TarKind
from headrace._loading.errors import Content, Failure
from headrace._loading.remote import RemoteFile
from headrace._loading.samples.whole_files import WholeFile

ZIP_EXTENT = 5

_UNIX = 3
_ENCRYPTED, _UTF8 = 0x1, 0x800
_MAX_PATH_BYTES = 4096
_HEADER = struct.Struct("<4s22xHH")  # Its signature, and the lengths of the name and the extras that follow.
_USUAL_HEADER_BYTES = 1024
_END_BYTES = 56 + 20 + 22  # The end record of zip64, its locator, and the plain end record.
_DAMAGED = Failure("its data in the zip is damaged")

_ZipDirectory = tuple[list[str], NDArray[np.int64], dict[int, tuple[TarKind, str]], None, dict[int, str]]


class ZipDamageError(Exception):
    pass


def zip_members(file: WholeFile, opened: BinaryIO) -> _ZipDirectory:
    """Their names, their extents, the folders and links by place, no heads, and why some cannot be read."""
    try:
        with zipfile.ZipFile(_Ranges(file) if isinstance(file, RemoteFile) else opened) as archive:
            infos, end = archive.infolist(), file.size - len(archive.comment)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error, OverflowError) as error:
        raise ZipDamageError(f"not a zip, or cut off or damaged ({error})") from error
    if not _is_stated_count(len(infos), file.read(max(end - _END_BYTES, 0), end)):
        raise ZipDamageError("the zip's list of members is damaged")
    names, extents, others, unreadable = [], [], {}, {}
    for place, info in enumerate(infos):
        extent = info.header_offset, info.file_size, info.compress_size, info.CRC, info.compress_type
        if not 0 <= info.header_offset <= file.size - info.compress_size or info.file_size >> 62:
            raise ZipDamageError(
                f"the zip is damaged, or one part of several: {info.filename} lies outside it"
            )
        name = _name_of(info)
        names.append(posixpath.normpath("/" + name).lstrip("/"))
        extents.append(extent)
        if name.endswith("/"):
            others[place] = TarKind.FOLDER, ""
        elif cause := _why_unreadable(info):
            unreadable[place] = cause
        elif info.create_system == _UNIX and stat.S_ISLNK(info.external_attr >> 16):
            target = read_member(file.read, extent) if info.file_size <= _MAX_PATH_BYTES else b""
            others[place] = TarKind.SYMBOLIC_LINK, os.fsdecode(target if isinstance(target, bytes) else b"")
    return names, np.array(extents, np.int64).reshape(-1, ZIP_EXTENT), others, None, unreadable


def read_member(read: Callable[[int, int], bytes], extent: Sequence[int]) -> Content:
    """`read` gives the zip's bytes from a start to a stop. As a rule it is called once."""
    offset, size, packed_size, checksum, method = extent
    data = read(offset, offset + _USUAL_HEADER_BYTES + packed_size)
    if len(data) < _HEADER.size or not data.startswith(b"PK\x03\x04"):
        return _DAMAGED
    start = _HEADER.size + sum(_HEADER.unpack_from(data)[1:])
    if start <= _USUAL_HEADER_BYTES:
        content = data[start : start + packed_size]
    else:
        content = read(offset + start, offset + start + packed_size)
    if method == zipfile.ZIP_DEFLATED:
        try:
            content = zlib.decompressobj(-zlib.MAX_WBITS).decompress(content, size + 1)
        except zlib.error:
            return _DAMAGED
    return content if len(content) == size and zlib.crc32(content) == checksum else _DAMAGED


def _is_stated_count(count: int, end: bytes) -> bool:
    """`zipfile` does not check this, and so loses members where one's length is damaged."""
    if len(end) == _END_BYTES and end.startswith(b"PK\x06\x06"):
        return count == int.from_bytes(end[32:40], "little")
    if end[-22:-18] != b"PK\x05\x06":  # Something was appended to the zip.
        return True
    return int.from_bytes(end[-12:-10], "little") in (count & 0xFFFF, 0xFFFF)  # Old tools let it overflow.


def _name_of(info: zipfile.ZipInfo) -> str:
    """Tools on Unix store a name's bytes as they are. Some on Windows store its backslashes."""
    if info.create_system != _UNIX:
        return info.filename.replace("\\", "/")
    if info.flag_bits & _UTF8 or info.filename != info.orig_filename:
        return info.filename
    return info.filename if info.filename.isascii() else os.fsdecode(info.filename.encode("cp437"))


def _why_unreadable(info: zipfile.ZipInfo) -> str | None:
    if info.flag_bits & _ENCRYPTED:
        return "it is encrypted; unpack the zip with its password"
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return f"it is packed by method {info.compress_type}, and neither stored nor deflated; unpack the zip"
    return None


class _Ranges(io.RawIOBase):
    """A remote file, of which each read is one request and nothing is read ahead."""

    def __init__(self, file: RemoteFile) -> None:
        self._file, self._position = file, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._file.size)[whence], 0)
        return self._position

    def read(self, size: int = -1) -> Any:
        content = self._file.read(self._position, self._file.size if size < 0 else self._position + size)
        self._position += len(content)
        return content
