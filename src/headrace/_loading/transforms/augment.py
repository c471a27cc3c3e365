"""Transforms that draw among many operations: AutoAugment, RandAugment and TrivialAugmentWide."""

import enum
from dataclasses import dataclass

from headrace._arguments import whole_number
from headrace._loading import _native
from headrace._loading._native import Adjustment, Move
from headrace._loading.transforms.arguments import Fill, Interpolation
from headrace._loading.transforms.policies import POLICIES, AutoAugmentPolicy
from headrace._loading.transforms.recipe import RecipeBuilder
from headrace._loading.transforms.warps import Warping

_MOST_BINS, _MOST_OPERATIONS = 1000, 1000
_FACTORS = {
    "Brightness": Adjustment.brightness,
    "Color": Adjustment.saturation,
    "Contrast": Adjustment.contrast,
    "Sharpness": Adjustment.sharpness,
}
_FIXED = {
    "AutoContrast": Adjustment.autocontrast,
    "Equalize": Adjustment.equalize,
    "Invert": Adjustment.solarize,
}
_MOVES = ("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate")
_UNLEARNT = ("Identity", *_MOVES, *_FACTORS, "Posterize", "Solarize", "AutoContrast", "Equalize")


@dataclass(frozen=True)
class _Space:
    """How far each kind of operation goes at full strength."""

    shear: float
    translate: float
    translations: tuple[Move, Move]
    degrees: float
    factor: float
    bits_lost: int

    def operations(self, name: str, strength: float, probability: float = 1) -> list[_native.Operation]:
        """None or one. `strength` runs from 0 to 1."""
        kind: Adjustment | Move
        centre, spread = 0.0, 0.0
        if name == "Identity":
            return []
        if name in _MOVES:
            kind = (Move.shear_x, Move.shear_y, *self.translations, Move.turn)[_MOVES.index(name)]
            spread = (self.shear, self.shear, self.translate, self.translate, self.degrees)[
                _MOVES.index(name)
            ]
        elif name in _FACTORS:
            kind, centre, spread = _FACTORS[name], 1, self.factor
        elif name == "Posterize":
            kind, centre = Adjustment.posterize, round(8 - self.bits_lost * strength)
        elif name == "Solarize":
            kind, centre = Adjustment.solarize, 255 * (1 - strength)
        else:
            kind = _FIXED[name]
        return [
            _native.Operation(kind, probability, (centre - spread * strength, centre + spread * strength))
        ]


_USUAL = _Space(0.3, 150 / 331, (Move.slide_x, Move.slide_y), degrees=30, factor=0.9, bits_lost=4)
_WIDE = _Space(0.99, 32, (Move.shift_x, Move.shift_y), degrees=135, factor=0.99, bits_lost=6)


class AutoAugment(Warping):
    """Applies one of the 25 pairs of operations of a learnt policy.

    Args:
        policy: "imagenet", "cifar10" or "svhn", or the same as an `AutoAugmentPolicy`.
        interpolation: As for `RandomRotation`, like `fill`.
    """

    def __init__(
        self,
        policy: str | enum.Enum = "imagenet",
        interpolation: Interpolation = "nearest",
        fill: Fill = None,
    ) -> None:
        name = str(policy.value if isinstance(policy, enum.Enum) else policy).lower()
        if name not in POLICIES:
            raise ValueError(f"policy must be one of {', '.join(POLICIES)}, not {policy!r}")
        self.policy = AutoAugmentPolicy(name)
        self._sample_with(interpolation, fill)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        options = [
            [each for name, chance, level in pair for each in _USUAL.operations(name, level / 9, chance)]
            for pair in POLICIES[self.policy]
        ]
        recipe.add(self, _native.Policy(options, self._sampling(recipe)), colours=True)


class RandAugment(Warping):
    """Applies `num_ops` of 14 operations, each at `magnitude`, which counts `num_magnitude_bins` from 0.

    `interpolation` and `fill` are as for `RandomRotation`.
    """

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = "nearest",
        fill: Fill = None,
    ) -> None:
        self.num_ops = whole_number("num_ops", num_ops, 0, _MOST_OPERATIONS)
        self.num_magnitude_bins = whole_number("num_magnitude_bins", num_magnitude_bins, 2, _MOST_BINS)
        self.magnitude = whole_number("magnitude", magnitude, 0, self.num_magnitude_bins - 1)
        self._sample_with(interpolation, fill)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        options = [
            _USUAL.operations(name, self.magnitude / (self.num_magnitude_bins - 1)) for name in _UNLEARNT
        ]
        recipe.add(self, *[_native.Policy(options, self._sampling(recipe))] * self.num_ops, colours=True)


class TrivialAugmentWide(Warping):
    """Applies one of 14 operations, at a random one of `num_magnitude_bins` strengths.

    `interpolation` and `fill` are as for `RandomRotation`.
    """

    def __init__(
        self, num_magnitude_bins: int = 31, interpolation: Interpolation = "nearest", fill: Fill = None
    ) -> None:
        self.num_magnitude_bins = whole_number("num_magnitude_bins", num_magnitude_bins, 2, _MOST_BINS)
        self._sample_with(interpolation, fill)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        bins = self.num_magnitude_bins
        options = [_WIDE.operations(name, level / (bins - 1)) for name in _UNLEARNT for level in range(bins)]
        recipe.add(self, _native.Policy(options, self._sampling(recipe)), colours=True)
