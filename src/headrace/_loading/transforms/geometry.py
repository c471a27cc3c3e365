"""Transforms that move pixels: resizing, cropping and flipping."""

import enum
import warnings
from collections.abc import Sequence

from headrace._arguments import real_numbers, whole_number
from headrace._loading._native import MAX_PIXELS, Filter
from headrace._loading.transforms.recipe import RecipeBuilder, Transform

# A name, torchvision's InterpolationMode, or one of Pillow's constants.
Interpolation = str | int | enum.Enum

_MAX_SIDE = 65_535
_PILLOW_FILTERS = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))


def _sides(size: int | Sequence[int]) -> tuple[int, ...]:
    given = size if isinstance(size, Sequence) and not isinstance(size, str) else [size]
    sides = tuple(whole_number("size", side, 1, _MAX_SIDE) for side in given)
    if len(sides) not in (1, 2):
        raise ValueError(f"size must be one number or (height, width), not {size!r}")
    if sides[0] * sides[-1] > MAX_PIXELS:
        raise ValueError(f"size {size!r} is past the limit of {MAX_PIXELS} pixels")
    return sides


def _height_and_width(size: int | Sequence[int]) -> tuple[int, int]:
    sides = _sides(size)
    return sides[0], sides[-1]


def _filter_name(interpolation: Interpolation, antialias: bool | None) -> str:
    value = interpolation.value if isinstance(interpolation, enum.Enum) else interpolation
    name = (
        _PILLOW_FILTERS.get(value, "")
        if isinstance(value, int)
        else str(value).lower().removesuffix("-exact")
    )
    if name not in Filter.__members__:
        raise ValueError(
            f"interpolation must be one of {', '.join(Filter.__members__)}, not {interpolation!r}"
        )
    if antialias is False and name != "nearest":
        warnings.warn("antialias=False has no effect, as in torchvision on PIL images", stacklevel=3)
    return name


def _bounds(name: str, pair: Sequence[float]) -> tuple[float, float]:
    low, high = real_numbers(name, pair, 2)
    if not 0 <= low <= high or high == 0 or (name == "ratio" and low == 0):
        raise ValueError(f"{name} must be (low, high), positive and in that order, not {pair!r}")
    return low, high


class Resize(Transform):
    """Resizes, with antialiasing.

    Args:
        size: The new length of the shorter side, or `(height, width)`.
        interpolation: "nearest", "box", "bilinear", "hamming", "bicubic" or "lanczos". torchvision's
            `InterpolationMode` and Pillow's constants work too.
        max_size: With a single `size`, shrinks further until the longer side is no more than this.
        antialias: Always on, as for PIL images in torchvision.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        interpolation: Interpolation = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        sides = _sides(size)
        self.size: int | tuple[int, int] = sides[0] if len(sides) == 1 else (sides[0], sides[1])
        self.interpolation = _filter_name(interpolation, antialias)
        if max_size is not None and len(sides) == 2:
            raise ValueError("max_size needs a single size, the shorter side's")
        self.max_size = (
            None if max_size is None else whole_number("max_size", max_size, sides[0] + 1, _MAX_SIDE)
        )

    def _add_to(self, recipe: RecipeBuilder) -> None:
        steps = recipe.steps_on_bytes(self)
        if isinstance(self.size, int):
            steps.resize_shorter_side(self.size, self.max_size, Filter[self.interpolation])
        else:
            steps.resize(*self.size, Filter[self.interpolation])


class CenterCrop(Transform):
    """Keeps the centre, a square of `size` or `(height, width)`. A smaller image is padded with black."""

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = _height_and_width(size)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.steps_on_bytes(self).center_crop(*self.size)


class RandomResizedCrop(Transform):
    """Crops a random box and resizes it.

    Args:
        size: The output, a square or `(height, width)`.
        scale: Bounds on the box's share of the image's area.
        ratio: Bounds on its width over its height.
        interpolation: As for `Resize`.
        antialias: As for `Resize`.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        self.size = _height_and_width(size)
        self.scale = _bounds("scale", scale)
        self.ratio = _bounds("ratio", ratio)
        self.interpolation = _filter_name(interpolation, antialias)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        steps = recipe.steps_on_bytes(self)
        steps.random_resized_crop(*self.size, self.scale, self.ratio, Filter[self.interpolation])


class RandomHorizontalFlip(Transform):
    """Mirrors left and right with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        (self.p,) = real_numbers("p", p, 1)
        if not 0 <= self.p <= 1:
            raise ValueError(f"p must be between 0 and 1, not {p!r}")

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.native.random_horizontal_flip(self.p)  # The same before ToTensor and after it.
