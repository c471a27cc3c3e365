"""Still WebP images, through the libwebp that Pillow has loaded.

Pillow decodes every WebP as an animation, onto an RGBA canvas that it then copies several times, holding
the GIL. libwebp's simple interface writes the same pixels straight into an array.
"""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from functools import cache
from importlib import import_module

import numpy as np
from numpy.typing import NDArray


def decode_webp(file: bytes, max_pixels: int) -> NDArray[np.uint8] | None:
    """Packed RGB, or None for other content, for damage, and where the library is out of reach."""
    if file[:4] != b"RIFF" or file[8:12] != b"WEBP" or (library := _libwebp()) is None:
        return None
    width, height = c_int(), c_int()
    if not library.WebPGetInfo(file, len(file), byref(width), byref(height)):
        return None
    if width.value * height.value > max_pixels:
        return None
    pixels = np.empty((height.value, width.value, 3), np.uint8)
    decoded = library.WebPDecodeRGBInto(file, len(file), pixels.ctypes.data, pixels.nbytes, 3 * width.value)
    return pixels if decoded else None


@cache
def _libwebp() -> ctypes.CDLL | None:
    """A symbol is also looked for in the libraries that Pillow's module links to."""
    try:
        library = ctypes.CDLL(import_module("PIL._webp").__file__)
        library.WebPGetInfo.argtypes = c_char_p, c_size_t, POINTER(c_int), POINTER(c_int)
        library.WebPDecodeRGBInto.argtypes = c_char_p, c_size_t, c_void_p, c_size_t, c_int
        library.WebPDecodeRGBInto.restype = c_void_p
    except (ImportError, OSError, AttributeError):
        return None
    return library
