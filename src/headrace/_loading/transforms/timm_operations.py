"""The operations among which timm's RandAugment, AutoAugment and AugMix draw."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from headrace._loading import _native
from headrace._loading._native import Adjustment, Move
from headrace._loading.transforms.recipe import RecipeBuilder


class _Grading(NamedTuple):
    """The amount at a magnitude of 10 s is `base + span * s`. See `Grading` in the engine."""

    kind: Adjustment | Move
    base: float = 0
    span: float = 0
    whole: bool = False
    either_way: bool = False
    limits: tuple[float, float] = (-math.inf, math.inf)


_BITS, _LEVELS = (0, 8), (0, 256)
_FACTORS = {
    "Color": Adjustment.saturation,
    "Contrast": Adjustment.contrast,
    "Brightness": Adjustment.brightness,
    "Sharpness": Adjustment.sharpness,
}
GRADINGS = {
    "AutoContrast": _Grading(Adjustment.autocontrast),
    "Equalize": _Grading(Adjustment.equalize),
    "Invert": _Grading(Adjustment.solarize),
    "Posterize": _Grading(Adjustment.posterize, 0, 4, whole=True, limits=_BITS),
    "PosterizeIncreasing": _Grading(Adjustment.posterize, 4, -4, whole=True, limits=_BITS),
    "PosterizeOriginal": _Grading(Adjustment.posterize, 4, 4, whole=True, limits=_BITS),
    "Solarize": _Grading(Adjustment.solarize, 0, 256, whole=True, limits=_LEVELS),
    "SolarizeIncreasing": _Grading(Adjustment.solarize, 256, -256, whole=True, limits=_LEVELS),
    "SolarizeAdd": _Grading(Adjustment.lift, 0, 110, whole=True, limits=(0, 128)),
    "Desaturate": _Grading(Adjustment.saturation, 0.5, -0.5, limits=(0, 0.5)),
    **{name: _Grading(kind, 0.1, 1.8) for name, kind in _FACTORS.items()},
    **{
        f"{name}Increasing": _Grading(kind, 1, 0.9, either_way=True, limits=(0.1, math.inf))
        for name, kind in _FACTORS.items()
    },
    "Rotate": _Grading(Move.turn, span=30, either_way=True),
    "ShearX": _Grading(Move.shear_x, span=0.3, either_way=True),
    "ShearY": _Grading(Move.shear_y, span=0.3, either_way=True),
    "TranslateX": _Grading(Move.shift_x, span=250, either_way=True),
    "TranslateY": _Grading(Move.shift_y, span=250, either_way=True),
    "TranslateXRel": _Grading(Move.slide_x, span=0.45, either_way=True),
    "TranslateYRel": _Grading(Move.slide_y, span=0.45, either_way=True),
}


@dataclass(frozen=True)
class TimmOperation:
    """timm's `AugmentOp`."""

    name: str
    probability: float
    magnitude: float
    deviation: float
    """Of the magnitude. With infinity, the magnitude is uniform from 0."""
    max_magnitude: float
    filters: tuple[str, ...]
    fill: tuple[float, ...]
    span: float | None = None
    """In place of the table's."""

    def native(self, recipe: RecipeBuilder) -> _native.GradedOperation:
        kind, base, span, whole, either_way, limits = GRADINGS[self.name]
        grading = _native.Grading(base, span if self.span is None else self.span, whole, either_way, limits)
        magnitudes = self.magnitude, self.deviation, self.max_magnitude
        filters = [_native.Filter[name] for name in self.filters]
        return _native.GradedOperation(
            kind, self.probability, *magnitudes, grading, filters, recipe.colour(self.fill)
        )
