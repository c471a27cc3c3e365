"""Transforms that change the values of pixels and leave them where they are."""

import math
from collections.abc import Sequence
from typing import ClassVar

from headrace._arguments import real_numbers, whole_number
from headrace._loading import _native
from headrace._loading._native import Adjustment
from headrace._loading.transforms.arguments import bounds, height_and_width, share
from headrace._loading.transforms.chain import NativeStep
from headrace._loading.transforms.choices import any_of, with_probability
from headrace._loading.transforms.recipe import RecipeBuilder

Jitter = float | Sequence[float] | None

_MOST_FACTOR = 1e6


def _adjustment(kind: Adjustment, amount: float, probability: float) -> _native.Policy:
    operation = _native.Operation(kind, probability, (amount, amount))
    return _native.Policy([[operation]], _native.Sampling(_native.Filter.nearest, (0, 0, 0)))


def _range(name: str, value: Jitter, centre: float, least: float, most: float) -> tuple[float, float] | None:
    given = real_numbers(name, 0 if value is None else value, 1, 2)
    if len(given) == 1:
        given = (max(centre - given[0], least) if centre else -given[0], centre + given[0])
    if not least <= given[0] <= given[1] <= most:
        raise ValueError(
            f"{name} must be a positive number or (low, high), within {least:g} to {most:g}, not {value!r}"
        )
    return None if given == (centre, centre) else (given[0], given[1])


class ColorJitter(NativeStep):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order.

    Each is `(low, high)`, or one number for that much either way. The first three are factors around 1, and
    `hue` is a share of the colour circle, up to a half.
    """

    def __init__(
        self,
        brightness: Jitter = None,
        contrast: Jitter = None,
        saturation: Jitter = None,
        hue: Jitter = None,
    ) -> None:
        self.brightness = _range("brightness", brightness, 1, 0, _MOST_FACTOR)
        self.contrast = _range("contrast", contrast, 1, 0, _MOST_FACTOR)
        self.saturation = _range("saturation", saturation, 1, 0, _MOST_FACTOR)
        self.hue = _range("hue", hue, 0, -0.5, 0.5)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        ranges = {name: getattr(self, name) for name in ("brightness", "contrast", "saturation", "hue")}
        jitter = _native.ColorJitter([(Adjustment[name], pair) for name, pair in ranges.items() if pair])
        recipe.add(self, jitter, colours=True)


class Grayscale(NativeStep):
    """Gives the luma, in one channel or in three equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        if num_output_channels not in (1, 3):
            raise ValueError(f"num_output_channels must be 1 or 3, not {num_output_channels!r}")
        self.num_output_channels = int(num_output_channels)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(self, _adjustment(Adjustment.saturation, 0, 1), colours=True)
        recipe.channels = self.num_output_channels


class GaussianBlur(NativeStep):
    """Blurs, with the image reflected at its edges.

    Args:
        kernel_size: An odd number, or `(width, height)`.
        sigma: In pixels: a number, or `(low, high)` to draw it from.
    """

    def __init__(self, kernel_size: int | Sequence[int], sigma: float | Sequence[float] = (0.1, 2.0)) -> None:
        self.kernel_size = height_and_width(kernel_size, "kernel_size")
        if math.prod(self.kernel_size) % 2 == 0:
            raise ValueError(f"kernel_size must be odd, not {kernel_size!r}")
        given = real_numbers("sigma", sigma, 1, 2)
        self.sigma = bounds("sigma", (given[0], given[-1]))

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(self, _native.GaussianBlur(_native.Size(*self.kernel_size), self.sigma))


class RandomPosterize(NativeStep):
    """With probability `p`, keeps only the highest `bits` of each level."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        self.bits = whole_number("bits", bits, 0, 8)
        self.p = share("p", p)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(self, _adjustment(Adjustment.posterize, self.bits, self.p), colours=True)


class RandomSolarize(NativeStep):
    """With probability `p`, inverts every value from `threshold` up: a level, or 0 to 1 after `ToTensor`."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        (self.threshold,) = real_numbers("threshold", threshold, 1)
        self.p = share("p", p)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        if recipe.is_floats and self.threshold > 1:
            raise ValueError(
                f"RandomSolarize's threshold of {self.threshold:g} is above all that ToTensor gives; "
                "put the step before ToTensor, or divide the threshold by 255"
            )
        level = min(max(recipe.levels((self.threshold,) * 3)[0], 0), 256)
        recipe.add(self, _adjustment(Adjustment.solarize, level, self.p), colours=True)


class _Sometimes(NativeStep):
    """An adjustment without an amount of the user's."""

    _kind: ClassVar[Adjustment]

    def __init__(self, p: float = 0.5) -> None:
        self.p = share("p", p)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(self, _adjustment(self._kind, 0, self.p), colours=True)


class RandomGrayscale(_Sometimes):
    """With probability `p`, gives the luma in every channel."""

    _kind = Adjustment.saturation

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)


class RandomInvert(_Sometimes):
    """With probability `p`, gives the negative."""

    _kind = Adjustment.solarize


class RandomAutocontrast(_Sometimes):
    """With probability `p`, stretches each channel to reach from black to white."""

    _kind = Adjustment.autocontrast


class RandomEqualize(_Sometimes):
    """With probability `p`, flattens each channel's histogram."""

    _kind = Adjustment.equalize


class RandomAdjustSharpness(NativeStep):
    """With probability `p`, sharpens: a `sharpness_factor` of 0 blurs, 1 changes nothing and 2 sharpens."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        (self.sharpness_factor,) = real_numbers("sharpness_factor", sharpness_factor, 1)
        if not 0 <= self.sharpness_factor <= _MOST_FACTOR:
            raise ValueError(f"sharpness_factor must be from 0 to {_MOST_FACTOR:g}, not {sharpness_factor!r}")
        self.p = share("p", p)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(self, _adjustment(Adjustment.sharpness, self.sharpness_factor, self.p), colours=True)


class RandomPhotometricDistort(NativeStep):
    """SSD's distortion: changes brightness, contrast, saturation, hue and the order of the channels.

    Each happens with probability `p`, by an amount from `(low, high)` as in `ColorJitter`. A coin decides
    whether contrast comes before saturation or after hue.
    """

    def __init__(
        self,
        brightness: Sequence[float] = (0.875, 1.125),
        contrast: Sequence[float] = (0.5, 1.5),
        saturation: Sequence[float] = (0.5, 1.5),
        hue: Sequence[float] = (-0.05, 0.05),
        p: float = 0.5,
    ) -> None:
        jitter = ColorJitter(brightness, contrast, saturation, hue)
        self.brightness, self.contrast = jitter.brightness, jitter.contrast
        self.saturation, self.hue = jitter.saturation, jitter.hue
        self.p = share("p", p)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        def sometimes(name: str) -> _native.Choice:
            pair = getattr(self, name)
            return with_probability(self.p, [_native.ColorJitter([(Adjustment[name], pair)])] if pair else [])

        orders = [("contrast", "saturation", "hue"), ("saturation", "hue", "contrast")]
        branches = [_native.Branch(1, [sometimes(name) for name in order]) for order in orders]
        shuffle = any_of(
            [_adjustment(Adjustment.permute, order, self.p) for order in range(math.factorial(3))]
        )
        recipe.add(self, sometimes("brightness"), _native.Choice(branches, 1, False), shuffle, colours=True)
