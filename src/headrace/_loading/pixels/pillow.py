"""Decoding with Pillow, for whatever the native codecs decline."""

import io
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from headrace._loading._native import MAX_PIXELS, is_damaged_png
from headrace._loading.errors import is_shortage
from headrace._loading.pixels.heif import is_heif, open_heif
from headrace._loading.pixels.shortage import MemoryWatch, load_library
from headrace._loading.transforms.depth import why_unknown, with_8_bits

if TYPE_CHECKING:
    from PIL import Image

# Generously, what a decoder needs beside the image: its threads' stacks, and its own copies of the pixels.
_WORKING_BYTES, _WORKING_BYTES_PER_PIXEL = 64 << 20, 16

_ORIENTATION_TAG = 0x0112
AS_STORED = 1  # The orientation that turns nothing.


def decode_with_pillow(file: bytes, upright: bool) -> tuple[NDArray[np.uint8], int] | str:
    """Packed 8-bit RGB and the EXIF orientation by which to turn it, or why the bytes are no image.

    Unless it is to be `upright`, the metadata is not read. A shortage of memory or descriptors is raised.
    """
    if not file:
        return "the file is empty"
    # Pillow hands PostScript to Ghostscript, a program that untrusted files should not reach.
    if file.startswith((b"%!PS", b"\xc5\xd0\xd3\xc6")):
        return "PostScript is not loaded"
    for name in ("PIL._imaging", "PIL._webp", "PIL._avif"):
        load_library(name)
    from PIL import Image, ImageFile, UnidentifiedImageError  # A data set of plain JPEGs never pays for this.

    memory, needed = MemoryWatch(), 0
    try:
        with open_heif(file) if is_heif(file) else Image.open(io.BytesIO(file)) as image:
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
            return pixels, orientation_of(image) if upright else AS_STORED
    except Exception as error:  # Pillow's plug-ins raise many types for damaged files.
        if is_shortage(error):
            raise
        memory.check(needed)
        if isinstance(error, UnidentifiedImageError):
            return why_unknown(file)
        return str(error).encode(errors="replace").decode() or type(error).__name__


def orientation_of(image: "Image.Image") -> int:
    """Damaged metadata, on which `ImageOps.exif_transpose` would fail, does not spoil a good picture."""
    try:
        tag = image.getexif().get(_ORIENTATION_TAG)
    except Exception as error:
        if is_shortage(error):
            raise
        return AS_STORED
    return tag if isinstance(tag, int) and 1 <= tag <= 8 else AS_STORED
