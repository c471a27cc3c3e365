"""HEIC and HEIF, through the `heic` extra. Nothing is registered with the user's Pillow."""

import io
from typing import TYPE_CHECKING

from headrace._loading.extras import require
from headrace._loading.pixels.shortage import load_library

if TYPE_CHECKING:
    from PIL import Image

_HEVC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs")
_GENERAL_BRANDS = (b"mif1", b"msf1")  # AVIF, which Pillow reads itself, may have these too.


def is_heif(file: bytes) -> bool:
    """Told from the first box: its size, "ftyp", the main brand, a version and the other brands."""
    if file[4:8] != b"ftyp":
        return False
    brand, others = file[8:12], file[16 : int.from_bytes(file[:4])]
    return brand in _HEVC_BRANDS or (
        brand in _GENERAL_BRANDS and b"avif" not in others and b"avis" not in others
    )


def open_heif(file: bytes) -> "Image.Image":
    """The main picture, not yet decoded. libheif always turns it upright, as the format demands."""
    load_library("_pillow_heif")
    library = require("pillow_heif", "heic", "HEIC")
    image: Image.Image = library.HeifImageFile(io.BytesIO(file))
    return image
