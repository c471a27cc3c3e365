"""Transforms that draw among many operations: AutoAugment, RandAugment, TrivialAugmentWide and AugMix."""

import enum
from dataclasses import dataclass

from headrace._arguments import whole_number
from headrace._loading import _native
from headrace._loading._native import Adjustment, Move
from headrace._loading.transforms.arguments import Fill, Interpolation, concentration
from headrace._loading.transforms.policies import POLICIES, AutoAugmentPolicy
from headrace._loading.transforms.recipe import RecipeBuilder
from headrace._loading.transforms.warps import Warping

_MOST_BINS, _MOST_OPERATIONS = 1000, 1000
_SEVERITIES = 10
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
    bits: int = 8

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
            kind, centre = Adjustment.posterize, round(self.bits - self.bits_lost * strength)
        elif name == "Solarize":
            kind, centre = Adjustment.solarize, 255 * (1 - strength)
        else:
            kind = _FIXED[name]
        return [
            _native.Operation(kind, probability, (centre - spread * strength, centre + spread * strength))
        ]


_USUAL = _Space(0.3, 150 / 331, (Move.slide_x, Move.slide_y), degrees=30, factor=0.9, bits_lost=4)
_WIDE = _Space(0.99, 32, (Move.shift_x, Move.shift_y), degrees=135, factor=0.99, bits_lost=6)
_MIXED = _Space(0.3, 1 / 3, (Move.slide_x, Move.slide_y), degrees=30, factor=0.9, bits_lost=4, bits=4)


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


class AugMix(Warping):
    """Mixes the image with altered copies of itself, by random weights. Masks and boxes stay where they are.

    Args:
        severity: From 1 to 10: how strong an operation may be.
        mixture_width: How many copies there are.
        chain_depth: How many operations alter each. With -1 it is drawn from 1 to 3.
        alpha: The parameter of the Dirichlet distributions of the weights.
        all_ops: Include brightness, colour, contrast and sharpness.
        interpolation: As for `RandomRotation`, like `fill`.
    """

    def __init__(
        self,
        severity: int = 3,
        mixture_width: int = 3,
        chain_depth: int = -1,
        alpha: float = 1.0,
        all_ops: bool = True,
        interpolation: Interpolation = "bilinear",
        fill: Fill = None,
    ) -> None:
        self.severity = whole_number("severity", severity, 1, _SEVERITIES)
        self.mixture_width = whole_number("mixture_width", mixture_width, 1, _MOST_OPERATIONS)
        self.chain_depth = whole_number("chain_depth", chain_depth, -1, _MOST_OPERATIONS)
        self.alpha = concentration(alpha)
        self.all_ops = bool(all_ops)
        self._sample_with(interpolation, fill)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        names = [name for name in _UNLEARNT if name != "Identity" and (self.all_ops or name not in _FACTORS)]
        strengths = [level / (_SEVERITIES - 1) for level in range(self.severity)]
        options = [_MIXED.operations(name, strength) for name in names for strength in strengths]
        policy = _native.Policy(options, self._sampling(recipe))
        depth = self.chain_depth if self.chain_depth > 0 else None
        recipe.add(self, _native.AugMix([policy], self.mixture_width, depth, self.alpha), colours=True)
