"""Decoding with Pillow, for whatever the native JPEG decoder declines."""

import io

import numpy as np
from numpy.typing import NDArray

from headrace._loading._native import MAX_PIXELS


def decode_with_pillow(file: bytes) -> NDArray[np.uint8] | str:
    """Packed RGB as ImageFolder would give it, or why the bytes are no image."""
    from PIL import Image, UnidentifiedImageError  # A data set of plain JPEGs never pays for this.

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
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except UnidentifiedImageError:
        return "not an image in any known format"
    except Exception as error:  # Pillow's plug-ins raise many types for damaged files.
        return str(error).encode(errors="replace").decode() or type(error).__name__
