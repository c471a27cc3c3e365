"""The chunks of a plain PNG, for the native decoder: 8-bit grey or RGB, with or without alpha."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

from headrace._loading import _native

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">I4sIIBB3s")
_CHUNK = struct.Struct(">I4s")
_CRC_BYTES = 4
_CHANNELS = {0: 1, 4: 2, 2: 3, 6: 4}  # By colour type.
_MAX_INFLATION = 1032  # Deflate's limit, so a short file cannot make us allocate much.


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


def _image_data(file: memoryview) -> bytes:
    """The joined IDAT chunks, which carry a checksum within. Empty for an animation or a damaged chunk."""
    parts: list[memoryview] = []
    start = len(_SIGNATURE)
    while start + _CHUNK.size <= len(file):
        size, kind = _CHUNK.unpack_from(file, start)
        end = start + _CHUNK.size + size
        if kind == b"IEND":
            return b"".join(parts)
        if kind == b"IDAT":
            parts.append(file[end - size : end])
        elif kind == b"acTL" or file[end : end + _CRC_BYTES] != _crc(file[end - size - len(kind) : end]):
            break
        start = end + _CRC_BYTES
    return b""


def _crc(content: memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(_CRC_BYTES)
