"""timm's crops, resizing and erasing, with its names and arguments where torchvision has not taken them."""

from collections.abc import Sequence
from typing import Literal

from headrace._arguments import whole_number
from headrace._loading import _native
from headrace._loading.transforms.arguments import (
    Fill,
    Interpolation,
    bounds,
    filter_name,
    height_and_width,
    native_size,
    share,
)
from headrace._loading.transforms.chain import NativeStep
from headrace._loading.transforms.choices import any_of
from headrace._loading.transforms.geometry import Pad
from headrace._loading.transforms.recipe import Erasing, RecipeBuilder

Interpolations = Interpolation | Sequence[Interpolation]

_MOST_BOXES = 1000


def filter_names(interpolation: Interpolations) -> tuple[str, ...]:
    """The filters among which one is drawn for each image."""
    if interpolation == "random":
        return "bilinear", "bicubic"
    if isinstance(interpolation, str) or not isinstance(interpolation, Sequence):
        return (filter_name(interpolation),)
    if not interpolation:
        raise ValueError('interpolation is empty; give a filter, a list of them or "random"')
    return tuple(filter_name(each) for each in interpolation)


class RandomResizedCropAndInterpolation(NativeStep):
    """`RandomResizedCrop`, whose `interpolation` may be a list, or "random" for bilinear or bicubic."""

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolations = "bilinear",
    ) -> None:
        self.size = height_and_width(size)
        self.scale = bounds("scale", scale, zero=True)
        self.ratio = bounds("ratio", ratio)
        self.interpolation = filter_names(interpolation)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        arguments = native_size(self.size), self.scale, self.ratio
        crops = [_native.RandomResizedCrop(*arguments, _native.Filter[name]) for name in self.interpolation]
        recipe.add(self, any_of(crops))


class ResizeKeepRatio(NativeStep):
    """Resizes to cover `size` if `longest` is 0, or to fit into it if 1, with a random scale and aspect."""

    def __init__(
        self,
        size: int | Sequence[int],
        longest: float = 0.0,
        interpolation: Interpolations = "bilinear",
        random_scale_prob: float = 0.0,
        random_scale_range: Sequence[float] = (0.85, 1.05),
        random_scale_area: bool = False,
        random_aspect_prob: float = 0.0,
        random_aspect_range: Sequence[float] = (0.9, 1.11),
    ) -> None:
        self.size = height_and_width(size)
        self.longest = share("longest", longest)
        self.interpolation = filter_names(interpolation)
        self.random_scale_prob = share("random_scale_prob", random_scale_prob)
        self.random_scale_range = bounds("random_scale_range", random_scale_range)
        self.random_scale_area = bool(random_scale_area)
        self.random_aspect_prob = share("random_aspect_prob", random_aspect_prob)
        self.random_aspect_range = bounds("random_aspect_range", random_aspect_range)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        scale = self.random_scale_prob, self.random_scale_range, self.random_scale_area
        aspect = self.random_aspect_prob, self.random_aspect_range
        resizes = [
            _native.ResizeKeepRatio(
                native_size(self.size), self.longest, *scale, *aspect, _native.Filter[name]
            )
            for name in self.interpolation
        ]
        recipe.add(self, any_of(resizes))


class CenterCropOrPad(NativeStep):
    """`CenterCrop`, which pads a smaller image as `Pad` does."""

    def __init__(self, size: int | Sequence[int], fill: Fill = 0, padding_mode: str = "constant") -> None:
        self.size = height_and_width(size)
        pad = Pad(0, fill, padding_mode)
        self.fill, self.padding_mode = pad.fill, pad.padding_mode

    def _add_to(self, recipe: RecipeBuilder) -> None:
        mode = _native.PadMode[self.padding_mode]
        recipe.add(self, _native.CenterCrop(native_size(self.size), recipe.colour(self.fill), mode))


class TimmRandomErasing(NativeStep):
    """timm's `RandomErasing`: with `probability`, paints over random boxes. Follows `ToTensor`.

    Args:
        min_area: With `max_area`, bounds on the share of the area that the boxes take together.
        min_aspect: With `max_aspect`, by default its inverse, bounds on a box's height over its width.
        mode: "const" paints zeros, "rand" one standard normal colour, and "pixel" standard normal noise.
        min_count: With `max_count`, by default the same, bounds on the number of boxes.
    """

    def __init__(
        self,
        probability: float = 0.5,
        min_area: float = 0.02,
        max_area: float = 1 / 3,
        min_aspect: float = 0.3,
        max_aspect: float | None = None,
        mode: Literal["const", "rand", "pixel"] = "const",
        min_count: int = 1,
        max_count: int | None = None,
    ) -> None:
        self.probability = share("probability", probability)
        areas = share("min_area", min_area), share("max_area", max_area)
        self.min_area, self.max_area = bounds("(min_area, max_area)", areas, zero=True)
        aspects = min_aspect, max_aspect or (min_aspect and 1 / min_aspect)
        self.min_aspect, self.max_aspect = bounds("(min_aspect, max_aspect)", aspects)
        if mode not in ("const", "rand", "pixel"):
            raise ValueError(f'mode must be "const", "rand" or "pixel", not {mode!r}')
        self.mode = mode
        self.min_count = whole_number("min_count", min_count, 0, _MOST_BOXES)
        self.max_count = whole_number("max_count", max_count or min_count, self.min_count, _MOST_BOXES)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        if not recipe.is_floats:
            raise ValueError("TimmRandomErasing works on floats; put ToTensor before it")
        shape = (self.min_area, self.max_area), (self.min_aspect, self.max_aspect)
        paint = (0.0,) * 3, (float(self.mode != "const"),) * 3
        counts = self.min_count, self.max_count
        recipe.erase(Erasing(self.probability, *shape, *paint, counts, one_colour=self.mode == "rand"))
