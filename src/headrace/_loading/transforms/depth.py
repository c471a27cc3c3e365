"""Brings an image with more than 8 bits a value down to 8, where Pillow's `convert` would clip it to white.

Pillow itself keeps the high byte of deep colour images. Grey ones get the same here.
"""

import io
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from PIL import Image

# TIFF's tags, and values of theirs.
_BITS, _PHOTOMETRIC, _PLANAR, _SAMPLE_FORMAT = 258, 262, 284, 339
_WHITE_IS_ZERO, _SEPARATE_PLANES = 0, 2
_UNSIGNED, _SIGNED, _FLOAT = 1, 2, 3

_FLOAT_SIGNATURES = (b"PF\n", b"v/1\x01", b"#?RADIANCE", b"#?RGBE")  # Colour PFM, OpenEXR and Radiance.
_REMEDY = "scale it to unsigned 8 or 16 bits first"
_FLOATS = f"its pixels are floats, which do not say what black and white are; {_REMEDY}"


def with_8_bits(image: "Image.Image") -> "Image.Image":
    """The image itself, or for deep grey one of mode L. Raises ValueError if its values have no scale."""
    if image.mode == "F":
        raise ValueError(_FLOATS)
    tags = getattr(image, "tag_v2", {})
    if not image.mode.startswith("I"):
        _refuse_misread_planes(image, tags)
        return image
    from PIL import Image

    _mend_byte_order(image)
    values = np.asarray(image)
    bits = _first(tags, _BITS, 16 if image.mode != "I" or image.format == "PPM" else 32)
    signed = _first(tags, _SAMPLE_FORMAT, _UNSIGNED) == _SIGNED if tags else bits == 32
    if image.mode == "I" and not signed:
        values = values.view(np.uint32)  # Pillow has only a signed type of this width.
    if signed and (lowest := int(values.min(initial=0))) < 0:
        raise ValueError(f"its pixels go down to {lowest}, and do not say what black is; {_REMEDY}")
    depth = bits - signed if bits < 32 else _depth_in_use(int(values.max(initial=0)), bits - signed)
    levels = (values >> (depth - 8)).astype(np.uint8)
    return Image.fromarray(~levels if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO else levels)


def why_unknown(file: bytes) -> str:
    """The cause for a file that Pillow does not recognise, which may be an image of an unusual depth."""
    from PIL import TiffImagePlugin

    if file.startswith(_FLOAT_SIGNATURES):
        return _FLOATS
    with suppress(SyntaxError, ValueError, OverflowError):
        tags = TiffImagePlugin.ImageFileDirectory_v2(file[: 16 if file[2:3] == b"+" else 8].ljust(8))
        content = io.BytesIO(file)
        content.seek(tags.next)
        tags.load(content)
        if _first(tags, _SAMPLE_FORMAT, _UNSIGNED) == _FLOAT:
            return _FLOATS
        if _BITS in tags:
            return f"Pillow does not read this kind of TIFF, with {_first(tags, _BITS, 1)} bits a value"
    return "not an image in any known format"


def _depth_in_use(highest: int, full: int) -> int:
    """32-bit integers mostly hold shallower images. At most one depth leaves a picture, unclipped."""
    for depth in (8, 16, full):
        if highest < 2**depth and (depth == 8 or highest >> (depth - 8)):
            return depth
    raise ValueError(f"its pixels go up to {highest}, too high for 16 bits and black in 32; {_REMEDY}")


def _mend_byte_order(image: "Image.Image") -> None:
    """libtiff gives signed values in the machine's order, and Pillow would read them in the file's."""
    tiles = getattr(image, "tile", [])
    for place, tile in enumerate(tiles):
        if tile.codec_name == "libtiff" and tile.args[0] in ("I;16BS", "I;32BS"):
            tiles[place] = tile._replace(args=(tile.args[0].replace("B", "N"), *tile.args[1:]))


def _refuse_misread_planes(image: "Image.Image", tags: Any) -> None:
    """Without libtiff, which it uses only for compressed files, Pillow takes their bytes for values."""
    if (
        tags.get(_PLANAR) == _SEPARATE_PLANES
        and _first(tags, _BITS, 1) > 8
        and image.info.get("compression") == "raw"
    ):
        raise ValueError("Pillow misreads 16-bit TIFF in uncompressed planes; interleave or compress it")


def _first(tags: Any, tag: int, default: int) -> int:
    """These tags have a value for each channel."""
    return int((tags.get(tag) or [default])[0])
