"""Still WebP images, through the libwebp of imagecodecs.

Pillow gives the same pixels, but decodes every WebP as an animation and holds the GIL all the while, so that
its threads take turns.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_ANIMATION, _XMP, _EXIF = 0x02, 0x04, 0x08  # Flags of the extended header.


class _Header(NamedTuple):
    pixels: int
    flags: int = 0


def decode_webp(file: bytes, max_pixels: int, upright: bool = False) -> NDArray[np.uint8] | None:
    """Packed RGB, or None for other content, for damage, and where imagecodecs is not installed.

    If the image is to be `upright`, it is None too where metadata might turn it.
    """
    declined = _ANIMATION | _EXIF | _XMP if upright else _ANIMATION
    header = _header_of(file)
    if header is None or header.pixels > max_pixels or header.flags & declined:
        return None
    if (library := _imagecodecs()) is None:
        return None
    try:
        pixels: NDArray[np.uint8] = library.webp_decode(file, hasalpha=False)
    except (RuntimeError, ValueError, ImportError):  # The last if it could not load its libwebp.
        return None
    return pixels


def _header_of(file: bytes) -> _Header | None:
    """From the first chunk, as in RFC 9649. libwebp refuses a picture of another size than it states."""
    if file[:4] != b"RIFF" or file[8:12] != b"WEBP":
        return None

    def field(at: int, bits: int, skipped: int = 0) -> int:
        return int.from_bytes(file[at : at + 4], "little") >> skipped & (1 << bits) - 1

    match file[12:16]:
        case b"VP8 ":
            return _Header(field(26, 14) * field(28, 14))
        case b"VP8L":
            return _Header((field(21, 14) + 1) * (field(21, 14, skipped=14) + 1))
        case b"VP8X":
            return _Header((field(24, 24) + 1) * (field(27, 24) + 1), flags=field(20, 8))
    return None


@cache
def _imagecodecs() -> ModuleType | None:
    return import_module("imagecodecs") if find_spec("imagecodecs") else None
