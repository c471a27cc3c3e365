"""The chunks of a plain PNG, for the native decoder: 8-bit grey or RGB, with or without alpha."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._loading import _native

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">I4sIIBB3s")
_CHUNK = struct.Struct(">I4s")
_CRC_BYTES = 4
_CHANNELS = {0: 1, 4: 2, 2: 3, 6: 4}  # By colour type.
_MAX_INFLATION = 1032  # Deflate's limit, so a short file cannot make us allocate much.
_PIECE_BYTES = 1 << 14  # Inflated at a time, where only the checksum matters.


def decode_png(file: bytes, max_pixels: int) -> NDArray[np.uint8] | None:
    """Packed RGB, or None for other content and for damage."""
    if not file.startswith(_SIGNATURE) or len(file) < len(_SIGNATURE) + _HEADER.size:
        return None
    _, kind, width, height, depth, colour, methods = _HEADER.unpack_from(file, len(_SIGNATURE))
    if kind != b"IHDR" or depth != 8 or colour not in _CHANNELS or any(methods):
        return None
    stream = _image_data(memoryview(file))
    if not 0 < width * height <= min(max_pixels, len(stream) * _MAX_INFLATION):
        return None
    pixels = np.empty((height, width, 3), np.uint8)
    return pixels if _native.png_pixels(stream, _CHANNELS[colour], pixels) else None


def is_damaged_png(file: bytes) -> bool:
    """Whether its pixels fail both their checksums. Pillow reads neither, and would give a spoilt picture."""
    if not file.startswith(_SIGNATURE):
        return False
    chunks = [chunk for chunk in _chunks(memoryview(file)) if chunk.kind == b"IDAT"]
    if all(chunk.is_whole() for chunk in chunks):
        return False
    stream, inflater = b"".join(chunk.content for chunk in chunks), zlib.decompressobj()
    try:
        for start in range(0, len(stream), _PIECE_BYTES):
            inflater.decompress(stream[start : start + _PIECE_BYTES])
    except zlib.error:
        return True
    return not inflater.eof


class _Chunk(NamedTuple):
    kind: bytes
    content: memoryview
    crc: memoryview

    def is_whole(self) -> bool:
        return self.crc == zlib.crc32(self.content, zlib.crc32(self.kind)).to_bytes(_CRC_BYTES)


def _chunks(file: memoryview) -> Iterator[_Chunk]:
    """Up to IEND. In a file that is cut off, so is the last."""
    start, kind = len(_SIGNATURE), b""
    while kind != b"IEND" and start + _CHUNK.size <= len(file):
        size, kind = _CHUNK.unpack_from(file, start)
        end = start + _CHUNK.size + size
        start = end + _CRC_BYTES
        yield _Chunk(kind, file[end - size : end], file[end:start])


def _image_data(file: memoryview) -> bytes:
    """The joined IDAT chunks, which carry a checksum within. Empty for an animation or a damaged chunk."""
    parts: list[memoryview] = []
    for chunk in _chunks(file):
        if chunk.kind == b"IEND":
            return b"".join(parts)
        if chunk.kind == b"IDAT":
            parts.append(chunk.content)
        elif chunk.kind == b"acTL" or not chunk.is_whole():
            break
    return b""
