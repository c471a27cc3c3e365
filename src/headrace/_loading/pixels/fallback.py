"""Decodes what the native codecs decline. Plain WebP has a faster way than Pillow's."""

import numpy as np
from numpy.typing import NDArray

from headrace._loading.pixels.pillow import AS_STORED, decode_with_pillow
from headrace._loading.pixels.webp import decode_webp

_MAX_PIXELS = 2**26  # Larger images are left to Pillow, with its limits and warnings.


def decode(file: bytes, upright: bool) -> tuple[NDArray[np.uint8], int] | str:
    """As `decode_with_pillow`, which has the last word on every file, damaged ones included."""
    if (pixels := decode_webp(file, _MAX_PIXELS, upright)) is not None:
        return pixels, AS_STORED
    return decode_with_pillow(file, upright)
