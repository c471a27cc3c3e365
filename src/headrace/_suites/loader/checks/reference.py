"""The right answer: the crops in Pillow, exactly as torchvision applies them to PIL images."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from headrace._suites.loader.recipes import Box, centre_crop

Levels = NDArray[np.float32]
"""An image as height, width and RGB, from 0 to 255."""

ROUNDING_ERROR = 1.0
"""Faithful implementations stay below this pixel error."""


@dataclass(frozen=True)
class Crop:
    """The training recipe's random choices for one sample."""

    box: Box
    flipped: bool


def decode(file: str) -> Image.Image:
    with Image.open(file) as image:
        return image.convert("RGB")


def evaluation_image(picture: Image.Image, size: int) -> Levels:
    resized, box = centre_crop(*picture.size, size)
    return np.asarray(picture.resize(resized, Image.Resampling.BILINEAR).crop(box), np.float32)


def training_image(picture: Image.Image, size: int, crop: Crop) -> Levels:
    image = np.asarray(picture.crop(crop.box).resize((size, size), Image.Resampling.BILINEAR), np.float32)
    return image[:, ::-1] if crop.flipped else image


def pixel_error(image: Levels, expected: Levels) -> float:
    """The mean absolute difference, in levels of 255."""
    return float(np.abs(image - expected).mean())


def thumbnail(image: Levels, side: int) -> Levels:
    """The image shrunk to a square, which hides differences in filtering and keeps those in content."""
    planes = [Image.fromarray(np.ascontiguousarray(image[..., channel])) for channel in range(3)]
    return np.dstack([np.asarray(plane.resize((side, side), Image.Resampling.BILINEAR)) for plane in planes])
