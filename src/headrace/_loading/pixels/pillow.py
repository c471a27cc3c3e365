"""Decoding with Pillow, for whatever the native JPEG decoder declines."""

import errno
import io
import os
import re
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from headrace._loading._native import MAX_PIXELS
from headrace._loading.errors import is_shortage
from headrace._loading.pixels.png import is_damaged_png
from headrace._loading.pixels.shortage import MemoryWatch
from headrace._loading.transforms.depth import why_unknown, with_8_bits

if TYPE_CHECKING:
    from PIL import Image

# Generously, what a decoder needs beside the image: its threads' stacks, and its own copies of the pixels.
_WORKING_BYTES, _WORKING_BYTES_PER_PIXEL = 64 << 20, 16
_LINKER_OUT_OF_MEMORY = re.compile("failed to map|cannot map|cannot allocate memory$|out of memory", re.I)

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
    """Packed 8-bit RGB, or why the bytes are no image. A shortage of memory or descriptors is raised.

    If it is to be `upright`, it is turned as its EXIF orientation says.
    """
    if not file:
        return "the file is empty"
    # Pillow hands PostScript to Ghostscript, a program that untrusted files should not reach.
    if file.startswith((b"%!PS", b"\xc5\xd0\xd3\xc6")):
        return "PostScript is not loaded"
    _load_libraries()
    from PIL import Image, ImageFile, UnidentifiedImageError  # A data set of plain JPEGs never pays for this.

    memory, needed = MemoryWatch(), 0
    try:
        with Image.open(io.BytesIO(file)) as image:
            if image.width * image.height > MAX_PIXELS:
                return f"{image.width}x{image.height} pixels is past the limit of {MAX_PIXELS}"
            needed = _WORKING_BYTES + image.width * image.height * _WORKING_BYTES_PER_PIXEL
            image.info.pop("transparency", None)  # It has no effect on RGB, but a palette's draws a warning.
            shallow = with_8_bits(image)
            pixels = np.asarray(shallow if shallow.mode == "RGB" else shallow.convert("RGB"))
            if ImageFile.LOAD_TRUNCATED_IMAGES:
                memory.check(needed)  # Pillow then hides every failure of a decoder.
            elif is_damaged_png(file):
                raise ValueError("the PNG's pixels are damaged or cut off")
            return _turned(pixels, _orientation(image)) if upright else pixels
    except Exception as error:  # Pillow's plug-ins raise many types for damaged files.
        if is_shortage(error):
            raise
        memory.check(needed)
        if isinstance(error, UnidentifiedImageError):
            return why_unknown(file)
        return str(error).encode(errors="replace").decode() or type(error).__name__


@cache
def _load_libraries() -> None:
    """Pillow would take a library that it lacks the means to load as missing, and its files as no images."""
    for name in ("PIL._imaging", "PIL._webp", "PIL._avif"):
        try:
            import_module(name)
        except ImportError as error:
            if os.strerror(errno.EMFILE) in str(error):
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE)) from error
            if _LINKER_OUT_OF_MEMORY.search(str(error)):
                raise MemoryError(str(error)) from error


def _orientation(image: "Image.Image") -> object:
    """Damaged metadata, on which `ImageOps.exif_transpose` would fail, does not spoil a good picture."""
    try:
        return image.getexif().get(_ORIENTATION_TAG)
    except Exception as error:
        if is_shortage(error):
            raise
        return None


def _turned(pixels: NDArray[np.uint8], orientation: object) -> NDArray[np.uint8]:
    if not isinstance(orientation, int) or orientation not in _TURNS:
        return pixels
    down, across, swap = _TURNS[orientation]
    mirrored = pixels[::down, ::across]
    return np.ascontiguousarray(mirrored.swapaxes(0, 1) if swap else mirrored)
