"""Chooses the decoder for what is no baseline JPEG. Plain PNG and WebP have faster ones than Pillow's."""

import numpy as np
from numpy.typing import NDArray

from headrace._loading.pixels.pillow import decode_with_pillow
from headrace._loading.pixels.png import decode_png
from headrace._loading.pixels.webp import decode_webp

_MAX_PIXELS = 2**26  # Larger images are left to Pillow, with its limits and warnings.


def decode(file: bytes, upright: bool) -> NDArray[np.uint8] | str:
    """As `decode_with_pillow`, which decides about whatever the others decline, damage included."""
    if not upright:
        for decoder in (decode_png, decode_webp):
            if (pixels := decoder(file, _MAX_PIXELS)) is not None:
                return pixels
    return decode_with_pillow(file, upright)
