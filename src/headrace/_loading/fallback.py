"""Decoding with Pillow, for whatever the native JPEG decoder declines."""

import io
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from headrace._loading._native import MAX_PIXELS
from headrace._loading.png import is_damaged_png

if TYPE_CHECKING:
    from PIL import Image

_ORIENTATION_TAG = 0x0112
# For each orientation: the steps along rows and along columns, and whether those then swap.
_TURNS = {
    2: (1, -1, False),
    3: (-1, -1, False),
    4: (-1, 1, False),
    5: (1, 1, True),
    6: (-1, 1, True),
    7: (-1, -1, True),
    8: (1, -1, True),
}


def decode_with_pillow(file: bytes, upright: bool = False) -> NDArray[np.uint8] | str:
    """Packed RGB as ImageFolder would give it, or why the bytes are no image.

    If it is to be `upright`, it is turned as its EXIF orientation says.
    """
    from PIL import Image, ImageFile, UnidentifiedImageError  # A data set of plain JPEGs never pays for this.

    if not file:
        return "the file is empty"
    try:
        # Pillow hands PostScript to Ghostscript, a program that untrusted files should not reach.
        if file.startswith((b"%!PS", b"\xc5\xd0\xd3\xc6")):
            return "PostScript is not loaded"
        with Image.open(io.BytesIO(file)) as image:
            if image.width * image.height > MAX_PIXELS:
                return f"{image.width}x{image.height} pixels is past the limit of {MAX_PIXELS}"
            image.info.pop("transparency", None)  # It has no effect on RGB, but a palette's draws a warning.
            pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
            if not ImageFile.LOAD_TRUNCATED_IMAGES and is_damaged_png(file):
                return "the PNG's pixels are damaged or cut off"
            return _turned(pixels, _orientation(image)) if upright else pixels
    except UnidentifiedImageError:
        return "not an image in any known format"
    except Exception as error:  # Pillow's plug-ins raise many types for damaged files.
        return str(error).encode(errors="replace").decode() or type(error).__name__


def _orientation(image: "Image.Image") -> object:
    """Damaged metadata, on which `ImageOps.exif_transpose` would fail, does not spoil a good picture."""
    try:
        return image.getexif().get(_ORIENTATION_TAG)
    except Exception:
        return None


def _turned(pixels: NDArray[np.uint8], orientation: object) -> NDArray[np.uint8]:
    if not isinstance(orientation, int) or orientation not in _TURNS:
        return pixels
    down, across, swap = _TURNS[orientation]
    mirrored = pixels[::down, ::across]
    return np.ascontiguousarray(mirrored.swapaxes(0, 1) if swap else mirrored)
