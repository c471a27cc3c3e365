"""Generated JPEGs that cost a loader what ImageNet's photographs do.

Decoding time depends on the pixels, the chroma subsampling and the bits to be Huffman-decoded, so those
follow ImageNet: 200,000 pixels and 110 kB on average, three quarters of them without subsampling.
A picture is overlapping shapes of all sizes (the "dead leaves" model of natural images), each with its
own amount of 1/f texture. That gives a photograph's mix of smooth blocks, busy blocks and edges.
"""

import functools
import io
import itertools
import os
import random
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from headrace._machine import usable_cores
from headrace._suites.loader.data import Synthetic

_Value = TypeVar("_Value")

DISTINCT_PICTURES = 512
_VERSION = 2  # Names the cache's folder. Raise it with any change to the pictures.

# Most of ImageNet came from Flickr: 500 pixels long, quality 96, 4:4:4. The rest varies in everything.
_FLICKR_SHARE = 0.62
_FLICKR_SHORT_SIDES = {375: 42, 333: 30, 500: 4, 400: 8, 357: 8, 281: 8}
_OTHER_LONG_SIDES = {150: 7, 240: 12, 320: 17, 400: 16, 500: 16, 640: 17, 800: 9, 1024: 4.5, 1600: 1.5}
_OTHER_SAMPLINGS = {"4:4:4": 37, "4:2:0": 60, "4:2:2": 3}
_OTHER_QUALITIES = {75: 30, 80: 20, 85: 16, 92: 16, 95: 12, 99: 6}
_PORTRAIT_SHARE = 0.22
_GREY_SHARE = 0.025

# A camera's picture is a mosaic of enlarged ones, which gives it a camera's 2 bits per pixel.
_CAMERA_SIZE, _CAMERA_QUALITY = (4000, 3000), 92
_MOSAIC_SIDE, _ENLARGEMENT = 4, 2

_SHAPES = 70
_TEXTURE_SIDE = 512
_TEXTURE_LEVELS = 23.0  # Sets the bit rate.


def cache_folder(kind: Synthetic | None = None) -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root).absolute() / "headrace" / f"synthetic-{kind or 'photos'}-{_VERSION}"


def generate(
    folder: Path, count: int, progress: Callable[[str], None], kind: Synthetic | None = None
) -> list[Path]:
    """The first `count` pictures or all that the kind has, writing those that `folder` lacks."""
    encode, count = _KINDS[kind].encode, min(count, _KINDS[kind].distinct)
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{number:04d}.jpg" for number in range(count)]
    missing = [number for number, file in enumerate(files) if not (file.exists() and file.stat().st_size)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        for _ in pool.map(lambda number: _publish(files[number], encode(number)), missing):
            progress("generating synthetic photos")
    return files


def _publish(file: Path, content: bytes) -> None:
    """A file appears whole or not at all, and two runs that race to write it write the same bytes."""
    with tempfile.NamedTemporaryFile(dir=file.parent, suffix=".partial", delete=False) as partial:
        partial.write(content)
    Path(partial.name).replace(file)


def photo(number: int, progressive: bool = False) -> bytes:
    """One JPEG file, which depends only on its number. Its progressive twin has the same pixels."""
    rng = random.Random(number)
    if rng.random() < _FLICKR_SHARE:
        size, sampling, quality = (500, _draw(rng, _FLICKR_SHORT_SIDES)), "4:4:4", 96
    else:
        long_side = round(_draw(rng, _OTHER_LONG_SIDES) * rng.uniform(0.9, 1.1))
        size = (long_side, round(long_side * rng.uniform(0.62, 0.88)))
        sampling, quality = _draw(rng, _OTHER_SAMPLINGS), _draw(rng, _OTHER_QUALITIES)
    picture = _paint(rng, *(size[::-1] if rng.random() < _PORTRAIT_SHARE else size))
    if rng.random() < _GREY_SHARE:
        picture, sampling = picture.convert("L"), "4:4:4"
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality, subsampling=sampling, optimize=True, progressive=progressive)
    return file.getvalue()


def camera_photo(number: int) -> bytes:
    """One JPEG file of 12 megapixels."""
    rng, picture = random.Random(number), Image.new("RGB", _CAMERA_SIZE)
    width, height = (side // _MOSAIC_SIDE for side in _CAMERA_SIZE)
    for column, row in itertools.product(range(_MOSAIC_SIDE), repeat=2):
        tile = _paint(rng, width // _ENLARGEMENT, height // _ENLARGEMENT)
        picture.paste(tile.resize((width, height), Image.Resampling.BICUBIC), (column * width, row * height))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=_CAMERA_QUALITY, subsampling="4:2:0")
    return file.getvalue()


class _Kind(NamedTuple):
    encode: Callable[[int], bytes]
    distinct: int


_KINDS: dict[Synthetic | None, _Kind] = {
    None: _Kind(photo, DISTINCT_PICTURES),
    "progressive": _Kind(functools.partial(photo, progressive=True), DISTINCT_PICTURES),
    "12mp": _Kind(camera_photo, 16),
}


def _draw(rng: random.Random, weights: Mapping[_Value, float]) -> _Value:
    return rng.choices(list(weights), list(weights.values()))[0]


def _paint(rng: random.Random, width: int, height: int) -> Image.Image:
    def surface() -> tuple[int, ...]:
        """A muted colour, and in the fourth channel how rough it is."""
        brightness = rng.uniform(40, 215)
        return *(round(brightness + rng.uniform(-35, 35)) for _ in "RGB"), round(255 * rng.random() ** 1.5)

    leaves = Image.new("CMYK", (width, height), surface())  # Four channels with no meaning to Pillow.
    canvas = ImageDraw.Draw(leaves)
    for shape in range(_SHAPES):
        reach = 0.6 * max(width, height) / (1 + shape) ** 0.7
        x, y = rng.uniform(0, width), rng.uniform(0, height)
        if shape % 2:
            squash = rng.uniform(0.4, 1)
            canvas.ellipse((x - reach, y - reach * squash, x + reach, y + reach * squash), surface())
        else:
            corners = [(x + reach * rng.uniform(-1, 1), y + reach * rng.uniform(-1, 1)) for _ in range(4)]
            canvas.polygon(corners, surface())
    layers = np.asarray(leaves.filter(ImageFilter.BoxBlur(0.6))).transpose(2, 0, 1)

    rows = np.arange(height) + rng.randrange(_TEXTURE_SIDE)
    columns = np.arange(width) + rng.randrange(_TEXTURE_SIDE)
    pixels = _texture().take(rows, axis=1, mode="wrap").take(columns, axis=2, mode="wrap")
    strength = _TEXTURE_LEVELS * rng.uniform(0.25, 1.75)
    pixels *= (layers[3] + np.float32(20)) * np.float32(strength / 255)
    pixels += layers[:3]
    return Image.merge("RGB", [Image.fromarray(plane) for plane in pixels.clip(0, 255).astype(np.uint8)])


@functools.cache
def _texture() -> NDArray[np.float32]:
    """A tile of 1/f noise, in planar RGB, with far more variation in brightness than in colour."""
    noise = np.random.default_rng(0).standard_normal((4, _TEXTURE_SIDE, _TEXTURE_SIDE))
    frequency = np.hypot(np.fft.fftfreq(_TEXTURE_SIDE)[:, None], np.fft.rfftfreq(_TEXTURE_SIDE))
    fields = np.fft.irfft2(np.fft.rfft2(noise) / (frequency + 0.02))
    fields /= fields.std()
    tile: NDArray[np.float32] = (fields[0] + 0.25 * fields[1:]).astype(np.float32)
    return tile
