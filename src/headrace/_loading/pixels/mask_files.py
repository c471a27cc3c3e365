"""Decodes the masks that the native workers decline: NumPy's files, and all that Pillow opens."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading._native import MAX_PIXELS, is_damaged_png
from headrace._loading.errors import is_shortage

NPY_MAGIC = b"\x93NUMPY"

# Those that keep numbers as they are. JPEG is there because some data sets store masks so.
_FORMATS = ("PNG", "TIFF", "BMP", "GIF", "PPM", "JPEG", "WEBP")


def decode_mask(file: bytes, upright: bool) -> NDArray[np.int32] | str:
    """The stored integers by row and column, or why the bytes are no mask."""
    if not file:
        return "the file is empty"
    try:
        return _as_int32(read_npy(file) if file.startswith(NPY_MAGIC) else _with_pillow(file, upright))
    except Exception as error:  # Pillow's plug-ins raise many types for damaged files.
        if is_shortage(error):
            raise
        return str(error).encode(errors="replace").decode() or type(error).__name__


def read_npy(file: bytes) -> NDArray[Any]:
    """A view of the file. Unlike `np.load`, it takes no memory on a header's word. Raises ValueError."""
    stream, npy = io.BytesIO(file), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(stream)
    return np.frombuffer(file, dtype, offset=stream.tell()).reshape(shape, order="F" if is_fortran else "C")


def _with_pillow(file: bytes, upright: bool) -> NDArray[Any]:
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        image = Image.open(io.BytesIO(file), formats=_FORMATS)
    except UnidentifiedImageError:
        raise ValueError(f"it is no file of {', '.join(_FORMATS)} or NumPy") from None
    with image:
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(f"{image.width}x{image.height} pixels is past the limit of {MAX_PIXELS}")
        if len(image.getbands()) > 1:
            raise ValueError(
                f"it is an {image.mode} picture, and a mask has one number for each pixel; turn its colours "
                'into class numbers, and save those in mode "L" or "P"'
            )
        if is_damaged_png(file):
            raise ValueError("the PNG's pixels are damaged or cut off")
        stretch = _stretch(file) if image.format == "PNG" and image.mode == "L" else 1
        values = np.asarray(ImageOps.exif_transpose(image) if upright else image)
    return values // stretch if stretch > 1 else values


def _stretch(png: bytes) -> int:
    """Pillow stretches grey of 2 or 4 bits to reach 255."""
    depth = png[24]
    return 255 // ((1 << depth) - 1)


def _as_int32(values: NDArray[Any]) -> NDArray[np.int32]:
    if values.ndim == 3 and 1 in (values.shape[0], values.shape[2]):
        values = values[0] if len(values) == 1 else values[..., 0]
    if values.ndim != 2 or not 0 < values.size <= MAX_PIXELS or values.dtype.kind not in "biuf":
        raise ValueError(f"it is {values.dtype} {values.shape}, and a mask is integers of (height, width)")
    if values.dtype.kind == "b":
        values = values.view(np.uint8) != 0  # Pillow's True is the byte 255.
    with np.errstate(invalid="ignore"):
        whole = np.ascontiguousarray(values, np.int32)
    if not np.can_cast(values.dtype, np.int32) and (spoilt := whole != values).any():
        raise ValueError(f"it holds {values[spoilt][0]}, and a mask holds whole numbers of up to 32 bits")
    return whole
