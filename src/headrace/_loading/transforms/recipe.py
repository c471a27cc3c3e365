"""How a run of steps becomes the engine's recipe.

The engine works on levels and converts to floats last. So a step that follows `ToTensor` is moved in front
of it, with its fill turned into levels, and all normalisation comes down to one multiply-add per value.
"""

from collections.abc import Sequence
from typing import NamedTuple

from headrace._loading import _native

Triple = tuple[float, ...]

_UNIT_SCALE = (1 / 255,) * 3
_ZEROS, _ONES = (0.0,) * 3, (1.0,) * 3


class Kind(NamedTuple):
    """What an image is made of."""

    floats: bool = False
    channels: int = 3


class Erasing(NamedTuple):
    probability: float
    scale: Sequence[float]
    ratio: Sequence[float]
    mean: Triple
    deviation: Triple

    def native(self) -> _native.RandomErasing:
        paint = _native.Paint(self.mean, self.deviation)
        return _native.RandomErasing(self.probability, self.scale, self.ratio, paint)


class RecipeBuilder:
    def __init__(self, kind: Kind) -> None:
        self.channels = kind.channels
        self._from_floats = kind.floats
        self._steps: list[object] = []
        self._erasings: list[Erasing] = []
        self._scale: Triple | None = _ONES if kind.floats else None
        self._bias: Triple = _ZEROS

    @property
    def is_floats(self) -> bool:
        """Whether the image, as the user sees it, has been through `ToTensor`."""
        return self._scale is not None

    def add(self, owner: object, *steps: object, colours: bool = False, symmetric: bool = False) -> None:
        """`colours` steps need the levels' meaning. `symmetric` ones make no difference to an erased box."""
        name = type(owner).__name__
        if self._from_floats:
            raise TypeError(
                f"{name} takes a uint8 image, not floats; put it in one Compose or list with ToTensor"
            )
        if colours and self._scale is not None and (self._scale, self._bias) != (_UNIT_SCALE, _ZEROS):
            raise ValueError(f"{name} needs the image's own colours; put it before Normalize")
        if self._erasings and not symmetric:
            raise ValueError(f"{name} cannot follow a RandomErasing of floats; put it before that")
        self._steps += steps

    def levels(self, values: Triple) -> Triple:
        """What the current image's `values` are, as levels."""
        if self._scale is None:
            return values
        return tuple(
            (v - bias) / scale for v, scale, bias in zip(values, self._scale, self._bias, strict=True)
        )

    def colour(self, fill: Triple) -> list[int]:
        """A fraction of a level is dropped, as by torchvision. A float takes the nearest level."""
        self._check_channels(fill)
        if self._scale is None:
            return [int(min(max(level, 0), 255)) for level in fill]
        levels = [round(level) for level in self.levels(fill)]
        if not all(0 <= level <= 255 for level in levels):
            raise ValueError(
                f"the fill {fill} is darker than black or brighter than white among the floats that it would "
                "join; put its step before ToTensor, with a fill from 0 to 255"
            )
        return levels

    def _check_channels(self, colour: Triple) -> None:
        if self.channels == 1 and len(set(colour)) > 1:
            raise ValueError(
                f"the colour {colour} has three channels, but the image has one; give one number"
            )

    def to_floats(self) -> None:
        if self._scale is not None:
            raise ValueError("ToTensor comes twice in the transform, or is given floats")
        self._scale = _UNIT_SCALE

    def normalise(self, owner: object, mean: Triple, std: Triple) -> None:
        if self._scale is None:
            raise ValueError(f"{type(owner).__name__} works on floats; put ToTensor before it")
        if self.channels == 1 and len(set(zip(mean, std, strict=True))) > 1:
            raise ValueError(f"{type(owner).__name__} has values for three channels, but the image has one")

        def scaled(values: Triple, offsets: Triple = _ZEROS) -> Triple:
            return tuple((v - offset) / by for v, offset, by in zip(values, offsets, std, strict=True))

        self._scale, self._bias = scaled(self._scale), scaled(self._bias, mean)
        self._erasings = [
            e._replace(mean=scaled(e.mean, mean), deviation=scaled(e.deviation)) for e in self._erasings
        ]

    def erase(self, erasing: Erasing) -> None:
        if self._scale is None:
            self._steps.append(erasing._replace(mean=tuple(self.colour(erasing.mean))).native())
        else:
            self._check_channels(erasing.mean)
            self._erasings.append(erasing)

    def finish(self) -> _native.Recipe:
        """Levels come with their channels last and floats with them first, as in torchvision."""
        to_float = _native.ToFloat(self._scale or _ONES, self._bias)
        if self._scale is None:
            format = _native.Format(_native.Dtype.uint8, _native.Layout.hwc, to_float)
        else:
            format = _native.Format(_native.Dtype.float32, _native.Layout.chw, to_float)
        return _native.Recipe(self._steps, format, [each.native() for each in self._erasings], self.channels)
