"""Steps that set the dtype and layout of the output, and those that usually follow."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from headrace._arguments import real_numbers
from headrace._loading import _native
from headrace._loading.transforms.arguments import bounds, per_channel, share
from headrace._loading.transforms.chain import NativeStep
from headrace._loading.transforms.recipe import Erasing, RecipeBuilder


class ToTensor(NativeStep):
    """Turns uint8 HWC into float32 CHW between 0 and 1."""

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.to_floats()


class PILToTensor(NativeStep):
    """Turns uint8 HWC into uint8 CHW. Any step may follow, but `ToDtype` takes the place of `ToTensor`."""

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.to_tensor()


class ToImage(PILToTensor):
    """`PILToTensor` under the name that torchvision's v2 gives it."""


class ToDtype(NativeStep):
    """Changes the dtype and keeps the layout. Values are worked out in float32, and rounded once at the end.

    Args:
        dtype: "bfloat16", "float16", "float32" or "uint8", or NumPy's or PyTorch's dtype of that name.
        scale: Whether the levels 0 to 255 become the floats 0 to 1, and back. Between floats it does nothing.

    Without `ToImage` or `ToTensor` the channels stay last, as JAX and TensorFlow want them. "uint8" only
    undoes an earlier `ToTensor` or `ToDtype`, with the same `scale`. For bfloat16 in NumPy arrays, install
    `ml_dtypes`.
    """

    def __init__(self, dtype: object, scale: bool = False) -> None:
        self.dtype = _native_dtype(dtype).name
        self.scale = bool(scale)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.to_dtype(_native_dtype(self.dtype), self.scale)


def _native_dtype(dtype: Any) -> _native.Dtype:
    name = str(dtype).removeprefix("torch.")
    with suppress(TypeError, ValueError):
        name = np.dtype(dtype).name
    if name not in _native.Dtype.__members__:
        raise ValueError(f"dtype must be one of {', '.join(_native.Dtype.__members__)}, not {dtype!r}")
    return _native.Dtype[name]


class ChannelsLast(NativeStep):
    """Gives the shape CHW over memory in the order HWC, which is PyTorch's `torch.channels_last`.

    JAX and TensorFlow have no strides, and get a planar copy.
    """

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.to_channels_last()


class Normalize(NativeStep):
    """Gives `(value - mean) / std`, with one number for all channels or one for each. Follows `ToTensor`.

    `inplace` is accepted for torchvision's sake and changes nothing.
    """

    def __init__(
        self, mean: float | Sequence[float], std: float | Sequence[float], inplace: bool = False
    ) -> None:
        self.mean = per_channel("mean", real_numbers("mean", mean, 1, 3))
        self.std = per_channel("std", std)
        if 0 in self.std:
            raise ValueError(f"std must not be zero, but is {std!r}")

    def _add_to(self, recipe: RecipeBuilder) -> None:
        recipe.normalise(self, self.mean, self.std)


class ImageNetNormalize(Normalize):
    """`Normalize` with ImageNet's mean and standard deviation."""

    def __init__(self) -> None:
        super().__init__(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))

    def __repr__(self) -> str:
        return "ImageNetNormalize()"


class RandomErasing(NativeStep):
    """With probability `p`, paints over a random box.

    Args:
        scale: Bounds on the box's share of the area.
        ratio: Bounds on its height over its width.
        value: One number or three, or "random": standard normal noise, or uniform levels before `ToTensor`.
        inplace: Accepted for torchvision's sake, and changes nothing.
    """

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | Literal["random"] = 0.0,
        inplace: bool = False,
    ) -> None:
        self.p = share("p", p)
        self.scale = tuple(share("scale", bound) for bound in bounds("scale", scale, zero=True))
        self.ratio = bounds("ratio", ratio)
        if isinstance(value, str) and value != "random":
            raise ValueError(f'value must be numbers or "random", not {value!r}')
        self.value = value if isinstance(value, str) else per_channel("value", value)

    def _add_to(self, recipe: RecipeBuilder) -> None:
        mean, deviation = ((0.0,) * 3, 1.0) if isinstance(self.value, str) else (self.value, 0.0)
        recipe.erase(Erasing(self.p, self.scale, self.ratio, mean, (deviation,) * 3))
