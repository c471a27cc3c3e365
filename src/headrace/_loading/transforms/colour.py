"""Transforms that change the values of pixels and leave them where they are."""

import math
from collections.abc import Sequence

from headrace._arguments import real_numbers, whole_number
from headrace._loading import _native
from headrace._loading._native import Adjustment
from headrace._loading.transforms.arguments import bounds, height_and_width, share
from headrace._loading.transforms.chain import NativeStep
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
