"""timm's RandAugment, AutoAugment and AugMix."""

import math
import re
from collections.abc import Sequence

from headrace._arguments import whole_number
from headrace._loading import _native
from headrace._loading.transforms.arguments import Fill, concentration, per_channel, share, warp_filter_name
from headrace._loading.transforms.chain import NativeStep
from headrace._loading.transforms.recipe import RecipeBuilder
from headrace._loading.transforms.timm_operations import TimmOperation
from headrace._loading.transforms.timm_steps import Interpolations, filter_names

_MOST_OPERATIONS = 1000
_UNIFORM_ABOVE = 100
_DEFAULTS = {"m": 10.0, "n": 2.0, "p": 0.5, "mstd": 0.0, "mmax": 10.0, "inc": 0.0}
_SECTION = re.compile(r"(m|n|mmax|inc)([0-9]{1,6})|(p|mstd)([0-9]{1,6}(?:\.[0-9]*)?)")
_GRADED = ("Posterize", "Solarize", "Color", "Contrast", "Brightness", "Sharpness")
_OTHERS = ("AutoContrast", "Equalize", "Invert", "SolarizeAdd")
_MOVES = ("Rotate", "ShearX", "ShearY", "TranslateXRel", "TranslateYRel")


def _settings(config: str) -> dict[str, float]:
    name, *sections = str(config).split("-")
    if name != "rand":
        raise ValueError(f'config must start with "rand", as in "rand-m9-mstd0.5-inc1", not {config!r}')
    given: dict[str, float] = {}
    for section in sections:
        if not (match := _SECTION.fullmatch(section)):
            raise ValueError(
                f"{section!r} in {config!r} is not one of {', '.join(_DEFAULTS)} followed by its number"
            )
        key, value = filter(None, match.groups())
        if key in given:
            raise ValueError(f"{config!r} gives {key} twice; leave one out")
        given[key] = float(value)
    return _DEFAULTS | given


class TimmRandAugment(NativeStep):
    """timm's RandAugment, which draws among 15 operations.

    Args:
        config: "rand", then any of these with their numbers, joined by dashes: `m` is the magnitude, of 10;
            `mstd` its standard deviation, or above 100 for a uniform one; `mmax` its limit; `n` the number of
            operations; `p` the probability of each; and `inc1` makes all of them stronger with the magnitude.
        interpolation: "nearest", "bilinear", "bicubic", a list to draw from, or "random" for the last two.
        fill: The colour outside the image. `timm.data.create_transform` uses the data set's mean.
    """

    def __init__(
        self, config: str = "rand-m9-mstd0.5-inc1", interpolation: Interpolations = "random", fill: Fill = 128
    ) -> None:
        self.config = config
        self.interpolation = tuple(warp_filter_name(name) for name in filter_names(interpolation))
        self.fill = per_channel("fill", fill)
        self._drawn()

    def _drawn(self) -> "DrawnOperations":
        settings = _settings(self.config)
        graded = [f"{name}Increasing" if settings["inc"] else name for name in _GRADED]
        deviation = math.inf if settings["mstd"] > _UNIFORM_ABOVE else settings["mstd"]
        magnitudes = settings["m"], deviation, settings["mmax"] or _DEFAULTS["mmax"]
        options = [
            [TimmOperation(name, share("p", settings["p"]), *magnitudes, self.interpolation, self.fill)]
            for name in (*graded, *_OTHERS, *_MOVES)
        ]
        return DrawnOperations(options, whole_number("n", int(settings["n"]), 0, _MOST_OPERATIONS))

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(self, self._drawn().native(recipe), colours=True)


class DrawnOperations(NativeStep):
    """Applies `count` of the options, which with `weights` all differ. timm's AutoAugment draws one pair."""

    def __init__(
        self, options: Sequence[Sequence[TimmOperation]], count: int, weights: Sequence[float] | None = None
    ) -> None:
        self.options, self.count, self.weights = options, count, weights

    def native(self, recipe: RecipeBuilder) -> _native.Choice:
        branches = [
            _native.Branch(weight, [operation.native(recipe) for operation in option])
            for weight, option in zip(self.weights or [1] * len(self.options), self.options, strict=True)
        ]
        return _native.Choice(branches, self.count, self.weights is None)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.add(self, self.native(recipe), colours=True)

    def __repr__(self) -> str:
        return f"DrawnOperations({self.count} of {len(self.options)})"


class MixedOperations(NativeStep):
    """timm's AugMix: mixes the image with `width` copies, each altered by `depth` operations, or 1 to 3."""

    def __init__(self, operations: Sequence[TimmOperation], width: int, depth: int, alpha: float) -> None:
        self.operations = operations
        self.width = whole_number("width", width, 1, _MOST_OPERATIONS)
        self.depth = whole_number("depth", depth, 1, _MOST_OPERATIONS) if depth > 0 else None
        self.alpha = concentration(alpha)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        operations = [operation.native(recipe) for operation in self.operations]
        recipe.add(self, _native.AugMix(operations, self.width, self.depth, self.alpha), colours=True)

    def __repr__(self) -> str:
        return f"MixedOperations(width={self.width}, depth={self.depth}, alpha={self.alpha})"
