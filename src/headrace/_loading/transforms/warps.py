"""Transforms that sample the image at new places: rotation, affine and perspective."""

from collections.abc import Sequence

from headrace._arguments import real_numbers
from headrace._loading import _native
from headrace._loading.transforms.arguments import (
    Fill,
    Interpolation,
    bounds,
    per_channel,
    share,
    warp_filter_name,
)
from headrace._loading.transforms.chain import NativeStep
from headrace._loading.transforms.recipe import RecipeBuilder

_MOST_CENTRE = _MOST_DEGREES = 1e6
_NONE, _ONE = (0.0, 0.0), (1.0, 1.0)


class Warping(NativeStep):
    """A step that takes `interpolation` and `fill`."""

    def _sample_with(self, interpolation: Interpolation, fill: Fill) -> None:
        self.interpolation = warp_filter_name(interpolation)
        self.fill = per_channel("fill", fill)

    def _sampling(self, recipe: RecipeBuilder) -> _native.Sampling:
        return _native.Sampling(_native.Filter[self.interpolation], recipe.colour(self.fill))


def _angles(name: str, degrees: float | Sequence[float], *counts: int) -> tuple[float, ...]:
    given = real_numbers(name, degrees, 1, *counts)
    if len(given) == 1 and given[0] < 0:
        raise ValueError(f"a single number for {name} must not be negative, but is {degrees!r}")
    if max(map(abs, given)) > _MOST_DEGREES:
        raise ValueError(f"{name} must be within {_MOST_DEGREES:g} degrees either way, not {degrees!r}")
    return (-given[0], given[0]) if len(given) == 1 else given


def _centre(center: Sequence[float] | None) -> tuple[float, ...] | None:
    point = None if center is None else real_numbers("center", center, 2)
    if point and max(map(abs, point)) > _MOST_CENTRE:
        raise ValueError(f"center must be (x, y) in pixels, not {center!r}")
    return point


class RandomRotation(Warping):
    """Turns the image anticlockwise by a random angle.

    Args:
        degrees: `(least, most)`, or one number for that much either way.
        interpolation: "nearest", "bilinear" or "bicubic".
        expand: Grow the output to hold all of the turned image. Boxes and points stay with the pixels, and
            so differ from torchvision's by up to one pixel.
        center: `(x, y)` from the top left. By default the middle.
        fill: The colour outside the image: one number or three.
    """

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: Interpolation = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
    ) -> None:
        self.degrees = _angles("degrees", degrees, 2)
        self._sample_with(interpolation, fill)
        self.expand = bool(expand)
        self.center = _centre(center)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        clockwise, sampling = [-angle for angle in self.degrees], self._sampling(recipe)
        recipe.add(
            self,
            _native.RandomAffine(clockwise, _NONE, _ONE, _NONE, _NONE, self.center, self.expand, sampling),
        )


class RandomAffine(Warping):
    """Turns, shifts, scales and shears the image about its centre.

    Args:
        degrees: Clockwise: `(least, most)`, or one number for that much either way.
        translate: The largest shift `(across, down)`, as shares of the width and the height.
        scale: `(least, most)`.
        shear: Degrees along x, as `degrees` is given, or four numbers for x and then y.
        interpolation: As for `RandomRotation`, like `fill` and `center`.
    """

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: Interpolation = "nearest",
        fill: Fill = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        self.degrees = _angles("degrees", degrees, 2)
        shifts = _NONE if translate is None else real_numbers("translate", translate, 2)
        self.translate = tuple(share("translate", shift) for shift in shifts)
        self.scale = _ONE if scale is None else bounds("scale", scale)
        self.shear = (*_angles("shear", 0 if shear is None else shear, 2, 4), *_NONE)[:4]
        self._sample_with(interpolation, fill)
        self.center = _centre(center)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        ranges = self.degrees, self.translate, self.scale, self.shear[:2], self.shear[2:]
        recipe.add(self, _native.RandomAffine(*ranges, self.center, False, self._sampling(recipe)))


class RandomPerspective(Warping):
    """With probability `p`, moves each corner inwards by up to `distortion_scale` of half the image.

    `interpolation` and `fill` are as for `RandomRotation`.
    """

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: Interpolation = "bilinear",
        fill: Fill = 0,
    ) -> None:
        self.distortion_scale = share("distortion_scale", distortion_scale)
        self.p = share("p", p)
        self._sample_with(interpolation, fill)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(self, _native.RandomPerspective(self.distortion_scale, self.p, self._sampling(recipe)))
