"""Transforms to and on floats. Together they come down to one multiply-add per value."""

from collections.abc import Sequence

from headrace._arguments import real_numbers
from headrace._loading.transforms.recipe import RecipeBuilder, Transform

_CHANNELS = 3


def _per_channel(name: str, values: float | Sequence[float]) -> tuple[float, ...]:
    given = real_numbers(name, values, 1, _CHANNELS)
    return given * (_CHANNELS // len(given))


class ToTensor(Transform):
    """Turns uint8 NHWC into float32 NCHW between 0 and 1."""

    def _add_to(self, recipe: RecipeBuilder) -> None:
        if recipe.to_float is not None:
            raise ValueError("ToTensor comes twice in the transform")
        recipe.to_float = [1 / 255] * _CHANNELS, [0.0] * _CHANNELS


class Normalize(Transform):
    """Gives `(value - mean) / std`, with one number for all channels or one for each. Follows `ToTensor`.

    `inplace` is accepted for torchvision's sake and changes nothing.
    """

    def __init__(
        self, mean: float | Sequence[float], std: float | Sequence[float], inplace: bool = False
    ) -> None:
        self.mean = _per_channel("mean", mean)
        self.std = _per_channel("std", std)
        if 0 in self.std:
            raise ValueError(f"std must not be zero, but is {std!r}")

    def _add_to(self, recipe: RecipeBuilder) -> None:
        if recipe.to_float is None:
            raise ValueError(f"{type(self).__name__} works on floats; put ToTensor before it")
        scales, biases = recipe.to_float
        recipe.to_float = (
            [scale / std for scale, std in zip(scales, self.std, strict=True)],
            [(bias - mean) / std for bias, mean, std in zip(biases, self.mean, self.std, strict=True)],
        )


class ImageNetNormalize(Normalize):
    """`Normalize` with ImageNet's mean and standard deviation."""

    def __init__(self) -> None:
        super().__init__(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))

    def __repr__(self) -> str:
        return "ImageNetNormalize()"
