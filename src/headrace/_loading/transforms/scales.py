"""Transforms whose output size is drawn, or depends on the image's shape."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

from headrace._arguments import whole_number
from headrace._loading import _native
from headrace._loading.transforms.arguments import (
    MAX_SIDE,
    Fill,
    Interpolation,
    bounds,
    filter_name,
    height_and_width,
    lengths,
    native_size,
    per_channel,
    share,
)
from headrace._loading.transforms.chain import NativeStep
from headrace._loading.transforms.choices import any_of, with_probability
from headrace._loading.transforms.geometry import resize_filter
from headrace._loading.transforms.recipe import RecipeBuilder


class AspectBuckets(NativeStep):
    """Picks the size whose aspect is nearest the image's, resizes the image to cover it, and crops.

    As a loader's first step, it makes each batch from images that pick the same size. The loader then reads
    every image's header when it is made, and takes `weights` but no `sampler`. Each size's last batch may be
    short. All ranks get equally many batches, though not of the same sizes, and resuming on another number of
    ranks needs the same `batch_size`.

    Args:
        sizes: `(height, width)` pairs. The nearest differs by the least factor, and the first wins a tie.
        interpolation: As for `Resize`.
        crop: Which part to keep: "center" or "random".
    """

    def __init__(
        self,
        sizes: Sequence[Sequence[int]],
        interpolation: Interpolation = "bilinear",
        crop: Literal["center", "random"] = "center",
    ) -> None:
        pairs = [lengths("sizes", size, 1) for size in sizes]
        if {len(pair) for pair in pairs} != {2}:
            raise ValueError(f"sizes must be a list of (height, width) pairs, not {sizes!r}")
        if crop not in ("center", "random"):
            raise ValueError(f'crop must be "center" or "random", not {crop!r}')
        self.sizes = tuple(height_and_width(pair, "sizes") for pair in pairs)
        self.interpolation = filter_name(interpolation)
        self.crop = crop

    def _bucket_of(self, height: int, width: int) -> int:
        """The place in `sizes` of the size that the engine's `nearest_shape` gives such an image."""

        def factor(index: int) -> Fraction:
            products = self.sizes[index][0] * int(width), self.sizes[index][1] * int(height)
            return Fraction(max(products), min(products))

        return min(range(len(self.sizes)), key=factor)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        sizes, filter = [native_size(size) for size in self.sizes], _native.Filter[self.interpolation]
        recipe.add(self, _native.AspectBuckets(sizes, filter, self.crop == "random"))


class RandomResize(NativeStep):
    """Resizes the shorter side to a length from `min_size` up to, but not including, `max_size`.

    `interpolation` and `antialias` are as for `Resize`.
    """

    def __init__(
        self,
        min_size: int,
        max_size: int,
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        self.min_size = whole_number("min_size", min_size, 1, MAX_SIDE - 1)
        self.max_size = whole_number("max_size", max_size, self.min_size + 1, MAX_SIDE)
        self.interpolation = filter_name(interpolation, antialias)
        self.antialias = antialias

    def _add_to(self, recipe: RecipeBuilder) -> None:
        filter, sides = resize_filter(self, recipe), range(self.min_size, self.max_size)
        recipe.add(self, any_of([_native.ResizeShorterSide(side, None, filter) for side in sides]))


class RandomShortestSize(NativeStep):
    """Resizes the shorter side to one of `min_size`, or less if the longer would pass `max_size`.

    `interpolation` and `antialias` are as for `Resize`.
    """

    def __init__(
        self,
        min_size: int | Sequence[int],
        max_size: int | None = None,
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        self.min_size = lengths("min_size", min_size, 1)
        if not self.min_size:
            raise ValueError("min_size is empty; give at least one length")
        self.max_size = None if max_size is None else whole_number("max_size", max_size, 1, MAX_SIDE)
        self.interpolation = filter_name(interpolation, antialias)
        self.antialias = antialias

    def _add_to(self, recipe: RecipeBuilder) -> None:
        filter = resize_filter(self, recipe)
        recipe.add(
            self, any_of([_native.ShortestSize(side, self.max_size, filter) for side in self.min_size])
        )


class ScaleJitter(NativeStep):
    """Fits the image into `target_size`, times a factor from `scale_range`.

    torchvision reads `target_size` as `(width, height)`, and so does this step. `interpolation` and
    `antialias` are as for `Resize`.
    """

    def __init__(
        self,
        target_size: Sequence[int],
        scale_range: Sequence[float] = (0.1, 2.0),
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        self.target_size = height_and_width(target_size, "target_size")
        self.scale_range = bounds("scale_range", scale_range)
        self.interpolation = filter_name(interpolation, antialias)
        self.antialias = antialias

    def _add_to(self, recipe: RecipeBuilder) -> None:
        target = _native.Size(*self.target_size)
        recipe.add(self, _native.ScaleJitter(target, self.scale_range, resize_filter(self, recipe)))


class RandomZoomOut(NativeStep):
    """With probability `p`, puts the image at a random place on a canvas of the colour `fill`.

    The canvas is wider and higher than the image by a factor from `side_range`.
    """

    def __init__(self, fill: Fill = 0, side_range: Sequence[float] = (1.0, 4.0), p: float = 0.5) -> None:
        self.fill = per_channel("fill", fill)
        self.side_range = bounds("side_range", side_range)
        if self.side_range[0] < 1 or self.side_range[1] > MAX_SIDE:
            raise ValueError(f"side_range must be within 1 to {MAX_SIDE}, not {side_range!r}")
        self.p = share("p", p)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(
            self, with_probability(self.p, [_native.ZoomOut(self.side_range, recipe.colour(self.fill))])
        )
