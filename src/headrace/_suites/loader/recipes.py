"""The recipes in numbers: torchvision's crop boxes, its rounding and ImageNet's normalisation."""

import math
import random
from typing import Literal, NamedTuple

Recipe = Literal["train", "eval", "autoaugment", "timm", "dino", "segmentation"]

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
# ToTensor and Normalize as one multiply-add on levels of 0 to 255.
SCALE = tuple(1 / (255 * std) for std in STD)
OFFSET = tuple(-mean / std for mean, std in zip(MEAN, STD, strict=True))

# RandomResizedCrop's defaults.
CROP_AREA = (0.08, 1.0)
CROP_ASPECT = (3 / 4, 4 / 3)
CROP_ATTEMPTS = 10

TIMM_POLICY = "rand-m9-mstd0.5-inc1"
TIMM_ERASING = 0.25


class View(NamedTuple):
    """One of DINO's crops. `blur` and `solarize` are probabilities."""

    side_at_224: int
    area: tuple[float, float]
    blur: float
    solarize: float = 0.0

    def side(self, size: int) -> int:
        return round(self.side_at_224 * size / 224)


DINO_VIEWS = (View(224, (0.4, 1.0), 1.0), View(224, (0.4, 1.0), 0.1, 0.2), *[View(96, (0.05, 0.4), 0.5)] * 8)
DINO_JITTER, DINO_GREY = 0.8, 0.2  # Probabilities.
DINO_JITTER_AMOUNTS = (0.4, 0.4, 0.2, 0.1)
DINO_BLUR_KERNEL = 9


class Box(NamedTuple):
    """A rectangle of whole pixels, in the order that Pillow takes."""

    left: int
    top: int
    right: int
    bottom: int


def shorter_side(size: int) -> int:
    """What the evaluation recipe resizes to before it crops `size`: 256 for 224."""
    return round(size * 256 / 224)


def centre_crop(width: int, height: int, size: int) -> tuple[tuple[int, int], Box]:
    """The evaluation recipe: the size to resize a picture to, and the box to then cut from it."""
    side, shorter = shorter_side(size), min(width, height)
    width, height = side * width // shorter, side * height // shorter
    left, top = round((width - size) / 2), round((height - size) / 2)
    return (width, height), Box(left, top, left + size, top + size)


def largest_crop(width: int, height: int) -> tuple[int, int]:
    """The size of the largest box whose aspect ratio the training recipe allows."""
    return min(width, round(height * CROP_ASPECT[1])), min(height, round(width / CROP_ASPECT[0]))


def random_crop(width: int, height: int, rng: random.Random) -> Box:
    """The training recipe: a box drawn as RandomResizedCrop draws it."""
    for _ in range(CROP_ATTEMPTS):
        area = width * height * rng.uniform(*CROP_AREA)
        aspect = math.exp(rng.uniform(math.log(CROP_ASPECT[0]), math.log(CROP_ASPECT[1])))
        w, h = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < w <= width and 0 < h <= height:
            left, top = rng.randint(0, width - w), rng.randint(0, height - h)
            break
    else:
        w, h = largest_crop(width, height)
        left, top = (width - w) // 2, (height - h) // 2
    return Box(left, top, left + w, top + h)
