"""How a run of steps becomes the engine's recipe.

The engine works on levels and converts to floats last. So a step that follows `ToTensor` is moved in front
of it, with its fill turned into levels, and all normalisation comes down to one multiply-add per value.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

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
    counts: tuple[int, int] = (1, 1)
    one_colour: bool = False

    def native(self) -> _native.RandomErasing:
        paint = _native.Paint(self.mean, self.deviation)
        return _native.RandomErasing(
            self.probability, self.scale, self.ratio, paint, self.counts, self.one_colour
        )


class RecipeBuilder:
    def __init__(self, kind: Kind) -> None:
        self.channels = kind.channels
        self._from_floats = kind.floats
        self._steps: list[object] = []
        self._erasings: list[Erasing] = []
        self._scale: Triple | None = _ONES if kind.floats else None
        self._bias: Triple = _ZEROS
        self._float_dtype = _native.Dtype.float32
        self._is_tensor = kind.floats
        self._channels_last = False

    @property
    def is_floats(self) -> bool:
        """Whether the image, as the user sees it, is made of floats."""
        return self._scale is not None

    @property
    def is_tensor(self) -> bool:
        """Whether the image, as the user sees it, has its channels first."""
        return self._is_tensor

    def add(self, owner: object, *steps: object, colours: bool = False, symmetric: bool = False) -> None:
        """`colours` steps need the levels' meaning. `symmetric` ones make no difference to an erased box."""
        name = type(owner).__name__
        if self._from_floats:
            raise TypeError(
                f"{name} takes a uint8 image, not floats; put it in one Compose or list with ToTensor"
            )
        if colours and self._scale is not None and (self._scale, self._bias) != (_UNIT_SCALE, _ZEROS):
            culprit = "a ToDtype without scale=True" if self._scale == _ONES else "Normalize"
            raise ValueError(f"{name} needs the image's own colours; put it before {culprit}")
        if self._erasings and not symmetric:
            raise ValueError(f"{name} cannot follow a RandomErasing of floats; put it before that")
        self._steps += steps

    def branch(self, steps: Iterable[Any]) -> list[object]:
        """The engine's steps for steps that only some images go through, and that so must keep their kind."""
        inner = copy.copy(self)
        inner._steps, inner._erasings = [], list(self._erasings)
        for step in steps:
            step._add_to(inner)
            changed = {name for name, value in vars(inner).items() if value != vars(self)[name]}
            if changed - {"_steps", "channels"} or inner.channels < self.channels:
                raise ValueError(f"{type(step).__name__} changes the kind of image, so every image needs it")
        return inner._steps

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
        if self._is_tensor:
            raise ValueError(
                'ToTensor cannot follow PILToTensor or ToImage; use ToDtype("float32", scale=True)'
            )
        self._scale, self._is_tensor = _UNIT_SCALE, True

    def to_tensor(self) -> None:
        self._is_tensor = True

    def to_channels_last(self) -> None:
        self._channels_last = True

    def to_dtype(self, dtype: _native.Dtype, scale: bool) -> None:
        """`scale` only matters between levels and floats."""
        unit = _UNIT_SCALE if scale else _ONES
        if self._float_dtype not in (_native.Dtype.float32, dtype):
            raise ValueError(
                f"ToDtype cannot turn {self._float_dtype.name} into {dtype.name}, since an image is rounded "
                "once, at the end; leave out the first ToDtype, or make it float32"
            )
        if dtype != _native.Dtype.uint8:
            self._scale, self._float_dtype = self._scale or unit, dtype
        elif self._scale is not None:
            if self._from_floats or self._erasings or (self._scale, self._bias) != (unit, _ZEROS):
                raise ValueError(
                    'ToDtype("uint8") only undoes a ToTensor or ToDtype of the same list and with the same '
                    "scale, with no Normalize or RandomErasing in between; put it before those"
                )
            self._scale = None

    def normalise(self, owner: object, mean: Triple, std: Triple) -> None:
        if self._scale is None:
            remedy = 'ToDtype("float32", scale=True)' if self._is_tensor else "ToTensor"
            raise ValueError(f"{type(owner).__name__} works on floats; put {remedy} before it")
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
        dtype = _native.Dtype.uint8 if self._scale is None else self._float_dtype
        layout = _native.Layout.chw if self._is_tensor else _native.Layout.hwc
        if self._channels_last:
            layout = _native.Layout.channels_last
        format = _native.Format(dtype, layout, _native.ToFloat(self._scale or _ONES, self._bias))
        return _native.Recipe(self._steps, format, [each.native() for each in self._erasings], self.channels)
