"""Generated JPEGs that cost a loader what ImageNet's photographs do.

Decoding time depends on the pixels, the chroma subsampling and the bits to be Huffman-decoded, so those
follow ImageNet: 200,000 pixels and 110 kB on average, three quarters of them without subsampling.
A picture is overlapping shapes of all sizes (the "dead leaves" model of natural images), each with its
own amount of 1/f texture. That gives a photograph's mix of smooth blocks, busy blocks and edges.
"""

import functools
import io
import os
import random
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from headrace._machine import usable_cores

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

_SHAPES = 70
_TEXTURE_SIDE = 512
_TEXTURE_LEVELS = 23.0  # Sets the bit rate.


def cache_folder() -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root).absolute() / "headrace" / f"synthetic-photos-{_VERSION}"


def generate(folder: Path, count: int, progress: Callable[[str], None]) -> list[Path]:
    """The first `count` pictures, writing those that `folder` lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{number:04d}.jpg" for number in range(count)]
    missing = [number for number, file in enumerate(files) if not (file.exists() and file.stat().st_size)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        for _ in pool.map(lambda number: _publish(files[number], photo(number)), missing):
            progress("generating synthetic photos")
    return files


def _publish(file: Path, content: bytes) -> None:
    """A file appears whole or not at all, and two runs that race to write it write the same bytes."""
    with tempfile.NamedTemporaryFile(dir=file.parent, suffix=".partial", delete=False) as partial:
        partial.write(content)
    Path(partial.name).replace(file)


def photo(number: int) -> bytes:
    """One JPEG file, which depends only on its number."""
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
    picture.save(file, "JPEG", quality=quality, subsampling=sampling, optimize=True)
    return file.getvalue()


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
