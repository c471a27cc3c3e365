"""Pillow, called directly, with NumPy for floats. It is also the race's reference."""

import math
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from headrace._suites.transforms.contenders import pillow_policies
from headrace._suites.transforms.tasks import MEAN, STD, Way

Picture = Image.Image

_CAVEATS = {"GaussianBlur": "it approximates the Gaussian with box blurs"}


def ways(name: str, options: dict[str, Any], image: Any) -> list[Way]:
    own = Image.fromarray(image) if image.dtype == np.uint8 else image
    return [Way(partial(_STEPS[name], **options), own, np.asarray, _CAVEATS.get(name))]


def _crop(image: Picture, size: tuple[int, int], place: Callable[[int], int]) -> Picture:
    top, left = place(image.height - size[0]), place(image.width - size[1])
    return image.crop((left, top, left + size[1], top + size[0]))


def _box(width: int, height: int, scale: tuple[float, float], ratio: float) -> tuple[int, int, int, int]:
    while True:
        area, shape = width * height * random.uniform(*scale), ratio ** random.uniform(-1, 1)
        across, down = (max(round(math.sqrt(area * side)), 1) for side in (shape, 1 / shape))
        if across <= width and down <= height:
            left, top = random.randint(0, width - across), random.randint(0, height - down)
            return left, top, left + across, top + down


def _resized_crop(image: Picture, size: tuple[int, int]) -> Picture:
    return image.resize(size, Image.Resampling.BILINEAR, _box(*image.size, (0.08, 1), 4 / 3))


def _affine(
    image: Picture, degrees: tuple[float, ...], scale: tuple[float, ...], shear: tuple[float, ...]
) -> Picture:
    cos, sin = math.cos(math.radians(degrees[0])) / scale[0], math.sin(math.radians(degrees[0])) / scale[0]
    slope, x, y = math.tan(math.radians(shear[0])), image.width / 2, image.height / 2
    a, b, d, e = cos - sin * slope, sin + cos * slope, -sin, cos
    return image.transform(
        image.size, Image.Transform.AFFINE, (a, b, x - a * x - b * y, d, e, y - d * x - e * y)
    )


def _perspective(image: Picture, distortion_scale: float, p: float) -> Picture:
    right, bottom, rows, sources = image.width - 1, image.height - 1, [], []
    for u, v in ((0, 0), (right, 0), (right, bottom), (0, bottom)):
        x = abs(u - random.randint(0, int(distortion_scale * image.width / 2)))
        y = abs(v - random.randint(0, int(distortion_scale * image.height / 2)))
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
        sources += [u, v]
    coefficients = np.linalg.solve(rows, sources).tolist()
    return image.transform(image.size, Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BILINEAR)


def _turn_hue(image: Picture, turns: float) -> Picture:
    table = [(level + round(turns * 255)) % 256 for level in range(256)] + [*range(256)] * 2
    return image.convert("HSV").point(table).convert("RGB")


def _jitter(image: Picture, brightness: float, contrast: float, saturation: float, hue: float) -> Picture:
    steps = [
        (ImageEnhance.Brightness, brightness),
        (ImageEnhance.Contrast, contrast),
        (ImageEnhance.Color, saturation),
        (None, hue),
    ]
    for kind, most in random.sample(steps, len(steps)):
        amount = random.uniform(-most, most)
        image = kind(image).enhance(1 + amount) if kind else _turn_hue(image, amount)
    return image


def _erase(image: Any, p: float) -> Any:
    left, top, right, bottom = _box(image.shape[2], image.shape[1], (0.02, 0.33), 3.3)
    erased = image.copy()
    erased[:, top:bottom, left:right] = 0
    return erased


def _normalise(image: Any, mean: tuple[float, ...], std: tuple[float, ...]) -> Any:
    result = image - np.array(mean, np.float32)[:, None, None]
    result *= 1 / np.array(std, np.float32)[:, None, None]
    return result


_STEPS: dict[str, Callable[..., Any]] = {
    "Resize": lambda image, size: image.resize(size, Image.Resampling.BILINEAR),
    "CenterCrop": partial(_crop, place=lambda spare: round(spare / 2)),
    "RandomCrop": partial(_crop, place=lambda spare: random.randint(0, spare)),
    "RandomResizedCrop": _resized_crop,
    "Pad": lambda image, padding: ImageOps.expand(image, padding),
    "RandomHorizontalFlip": lambda image, p: ImageOps.mirror(image),
    "RandomVerticalFlip": lambda image, p: ImageOps.flip(image),
    "RandomRotation": lambda image, degrees: image.rotate(degrees[0]),
    "RandomAffine": _affine,
    "RandomPerspective": _perspective,
    "ColorJitter": _jitter,
    "Grayscale": lambda image, num_output_channels: image.convert("L").convert("RGB"),
    "GaussianBlur": lambda image, kernel_size, sigma: image.filter(ImageFilter.GaussianBlur(sigma)),
    "RandomErasing": _erase,
    "RandomPosterize": lambda image, bits, p: ImageOps.posterize(image, bits),
    "RandomSolarize": lambda image, threshold, p: ImageOps.solarize(image, threshold),
    "AutoAugment": pillow_policies.auto_augment,
    "RandAugment": pillow_policies.rand_augment,
    "TrivialAugmentWide": pillow_policies.trivial_augment,
    "ToTensor": lambda image: np.asarray(image).transpose(2, 0, 1) * np.float32(1 / 255),
    "Normalize": _normalise,
    "ImageNetNormalize": partial(_normalise, mean=MEAN, std=STD),
}
