"""Transforms that move whole pixels or resize: crops, padding and flips."""

from collections.abc import Sequence
from typing import Protocol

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
    sides,
)
from headrace._loading.transforms.chain import NativeStep
from headrace._loading.transforms.recipe import RecipeBuilder


class Resize(NativeStep):
    """Resizes, with antialiasing.

    Args:
        size: The new length of the shorter side, or `(height, width)`. With None, the longer side becomes
            `max_size`.
        interpolation: "nearest", "box", "bilinear", "hamming", "bicubic" or "lanczos". torchvision's
            `InterpolationMode` and Pillow's constants work too.
        max_size: With a single `size`, shrinks further until the longer side is no more than this.
        antialias: Always on, as for PIL images in torchvision. After `ToTensor`, False is refused.
    """

    def __init__(
        self,
        size: int | Sequence[int] | None,
        interpolation: Interpolation = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        if size is None and max_size is None:
            raise ValueError("Resize needs a size, a max_size or both")
        given = (0,) if size is None else sides(size)
        self.size = (given[0], given[1]) if len(given) == 2 else given[0] or None
        self.interpolation = filter_name(interpolation, antialias)
        self.antialias = antialias
        if max_size is not None and len(given) == 2:
            raise ValueError("max_size needs a single size, the shorter side's")
        self.max_size = (
            None if max_size is None else whole_number("max_size", max_size, given[0] + 1, MAX_SIDE)
        )

    def _add_to(self, recipe: RecipeBuilder) -> None:
        filter = resize_filter(self, recipe)
        if self.size is None or isinstance(self.size, int):
            recipe.add(self, _native.ResizeShorterSide(self.size, self.max_size, filter))
        else:
            recipe.add(self, _native.Resize(native_size(self.size), filter))


class CenterCrop(NativeStep):
    """Keeps the centre, a square of `size` or `(height, width)`. A smaller image is padded with black."""

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = height_and_width(size)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(
            self,
            _native.CenterCrop(native_size(self.size), recipe.colour((0, 0, 0)), _native.PadMode.constant),
        )


class RandomResizedCrop(NativeStep):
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
        self.size = height_and_width(size)
        self.scale = bounds("scale", scale, zero=True)
        self.ratio = bounds("ratio", ratio)
        self.interpolation = filter_name(interpolation, antialias)
        self.antialias = antialias

    def _add_to(self, recipe: RecipeBuilder) -> None:
        size, filter = native_size(self.size), resize_filter(self, recipe)
        recipe.add(self, _native.RandomResizedCrop(size, self.scale, self.ratio, filter))


class _Resizing(Protocol):
    interpolation: str
    antialias: bool | None


def resize_filter(step: _Resizing, recipe: RecipeBuilder) -> _native.Filter:
    """torchvision ignores `antialias` for images, as the engine does, but follows it for tensors."""
    if step.antialias is False and step.interpolation != "nearest" and (recipe.is_floats or recipe.is_tensor):
        raise ValueError(
            f"{type(step).__name__} always antialiases, so after ToTensor it cannot give what "
            "antialias=False does in torchvision; leave that argument out"
        )
    return _native.Filter[step.interpolation]


class RandomHorizontalFlip(NativeStep):
    """Mirrors left and right with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = share("p", p)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(self, _native.RandomHorizontalFlip(self.p), symmetric=True)


class RandomVerticalFlip(NativeStep):
    """Mirrors top and bottom with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = share("p", p)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(self, _native.RandomVerticalFlip(self.p), symmetric=True)


class Pad(NativeStep):
    """Adds a border, or crops where `padding` is negative.

    Args:
        padding: One number for all sides, `(across, down)`, or `(left, top, right, bottom)`.
        fill: The colour of a constant border: one number or three.
        padding_mode: "constant", "edge", "reflect" (about the last pixel) or "symmetric" (repeating it).
    """

    def __init__(self, padding: int | Sequence[int], fill: Fill = 0, padding_mode: str = "constant") -> None:
        given = lengths("padding", padding, -MAX_SIDE)
        if len(given) not in (1, 2, 4):
            raise ValueError(f"padding must be 1, 2 or 4 numbers, not {padding!r}")
        self.padding = given * (4 // len(given))
        self.fill = per_channel("fill", fill)
        if padding_mode not in _native.PadMode.__members__:
            modes = ", ".join(_native.PadMode.__members__)
            raise ValueError(f"padding_mode must be one of {modes}, not {padding_mode!r}")
        self.padding_mode = padding_mode

    def _native_pad(self, recipe: RecipeBuilder) -> _native.Pad:
        left, top, right, bottom = self.padding
        border = _native.Border(_native.PadMode[self.padding_mode], recipe.colour(self.fill))
        return _native.Pad(left, top, right, bottom, border)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        if self.padding_mode != "constant" and min(self.padding) < 0 < max(self.padding):
            for part in (min, max):  # The crop comes first, so that what it took is not reflected back in.
                Pad([part(side, 0) for side in self.padding], self.fill, self.padding_mode)._add_to(recipe)
        else:
            recipe.add(self, self._native_pad(recipe))


class RandomCrop(NativeStep):
    """Keeps a square of `size`, or `(height, width)`, from a random place.

    Args:
        padding: Added first, as by `Pad`, like `fill` and `padding_mode`.
        pad_if_needed: Pad an image that is too small. Otherwise it is an error.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        padding: int | Sequence[int] | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = height_and_width(size)
        pad = Pad(0 if padding is None else padding, fill, padding_mode)
        self.padding, self.pad_if_needed = pad.padding, bool(pad_if_needed)
        self.fill, self.padding_mode = pad.fill, pad.padding_mode

    def _add_to(self, recipe: RecipeBuilder) -> None:
        padding = list(self.padding)
        if self.padding_mode != "constant" and min(padding) < 0:  # As in `Pad`, the crop comes first.
            Pad([min(side, 0) for side in padding], self.fill, self.padding_mode)._add_to(recipe)
            padding = [max(side, 0) for side in padding]
        pad = Pad(padding, self.fill, self.padding_mode)._native_pad(recipe)
        recipe.add(self, _native.RandomCrop(native_size(self.size), pad, self.pad_if_needed))
