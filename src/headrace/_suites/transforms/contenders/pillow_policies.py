"""AutoAugment and its relatives in plain Pillow."""

import random
from collections.abc import Callable
from typing import NamedTuple

from PIL import Image, ImageEnhance, ImageOps

from headrace._suites.policies import IMAGENET_POLICY

_LEVELS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "AutoContrast": ImageOps.autocontrast,
    "Equalize": ImageOps.equalize,
    "Invert": ImageOps.invert,
}
_FACTORS = ("Brightness", "Color", "Contrast", "Sharpness")
_MOVES = ("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate")
_UNLEARNT = ("Identity", "Posterize", "Solarize", "AutoContrast", "Equalize", *_FACTORS, *_MOVES)


class _Reach(NamedTuple):
    shear: float
    pixels: float
    degrees: float
    factor: float
    bits: int


def auto_augment(image: Image.Image) -> Image.Image:
    for name, chance, level in random.choice(IMAGENET_POLICY):
        if random.random() < chance:
            image = _apply(image, name, level / 9, _usual(image))
    return image


def rand_augment(image: Image.Image) -> Image.Image:
    for name in random.choices(_UNLEARNT, k=2):
        image = _apply(image, name, 9 / 30, _usual(image))
    return image


def trivial_augment(image: Image.Image) -> Image.Image:
    return _apply(image, random.choice(_UNLEARNT), random.randint(0, 30) / 30, _Reach(0.99, 32, 135, 0.99, 6))


def _usual(image: Image.Image) -> _Reach:
    return _Reach(0.3, 150 / 331 * image.width, 30, 0.9, 4)


def _apply(image: Image.Image, name: str, strength: float, reach: _Reach) -> Image.Image:
    signed = random.choice((-strength, strength))
    if name in _LEVELS:
        return _LEVELS[name](image)
    if name in _FACTORS:
        enhanced: Image.Image = getattr(ImageEnhance, name)(image).enhance(1 + reach.factor * signed)
        return enhanced
    if name == "Posterize":
        return ImageOps.posterize(image, round(8 - reach.bits * strength))
    if name == "Solarize":
        return ImageOps.solarize(image, round(255 * (1 - strength)))
    if name == "Rotate":
        return image.rotate(reach.degrees * signed)
    if name == "Identity":
        return image
    matrix = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    place = {"ShearX": 1, "TranslateX": 2, "ShearY": 3, "TranslateY": 5}[name]
    matrix[place] = reach.shear * signed if name.startswith("Shear") else int(reach.pixels * signed)
    return image.transform(image.size, Image.Transform.AFFINE, matrix)
