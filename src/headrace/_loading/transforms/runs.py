"""Native steps that follow each other, applied to an array in one call of the engine."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.transforms.depth import with_8_bits
from headrace._loading.transforms.recipe import Kind, RecipeBuilder

_LEVELS = np.dtype(np.uint8)


class Run:
    """Native steps in a row."""

    def __init__(self, steps: Sequence[Any]) -> None:
        self.steps = [copy.copy(step) for step in steps]  # Recipes are made later, from today's arguments.
        self._recipes: dict[tuple[bool, int], _native.Recipe] = {}

    def built(self, kind: Kind) -> RecipeBuilder:
        builder = RecipeBuilder(kind)
        for step in self.steps:
            step._add_to(builder)
        return builder

    def recipe(self, kind: tuple[bool, int]) -> _native.Recipe:
        if kind not in self._recipes:
            self._recipes[kind] = self.built(Kind(*kind)).finish()
        return self._recipes[kind]

    def write(self, image: Any, key: int, place: NDArray[np.uint8]) -> NDArray[Any]:
        """As `apply`, but where it can, it makes the result in the bytes of `place`, which saves a copy."""
        if type(image) is np.ndarray and image.dtype is _LEVELS and image.shape[2:] == (3,) and image.size:
            written = _native.write_from_levels(self.recipe((False, 3)), image, key, place)
            if written is not None:
                return written
        return self.apply(image, key)

    def apply(self, image: Any, key: int) -> NDArray[Any]:
        if type(image) is np.ndarray and image.dtype is _LEVELS and image.shape[2:] == (3,) and image.size:
            return _native.apply_to_levels(self.recipe((False, 3)), image, key)  # Microseconds count here.
        if not isinstance(image, np.ndarray) and hasattr(image, "convert") and image.mode not in ("L", "RGB"):
            image = with_8_bits(image).convert("L" if image.mode.startswith("I") else "RGB")
        array = np.ascontiguousarray(image)
        if array.dtype == np.uint8 and array.ndim == 2 and array.size:
            result = self.apply(array[..., None], key)
            has_channels_last = self.recipe((False, 1)).format.layout == _native.Layout.hwc
            return result[..., 0] if has_channels_last and result.shape[2] == 1 else result
        if array.dtype == np.uint8 and array.ndim == 3 and array.shape[2] in (1, 3) and array.size:
            return _native.apply_to_levels(self.recipe((False, array.shape[2])), array, key)
        if array.dtype == np.float32 and array.ndim == 3 and len(array) in (1, 3) and array.size:
            return _native.apply_to_floats(self.recipe((True, len(array))), array, key)
        raise (ValueError if array.dtype in (np.uint8, np.float32) else TypeError)(
            f"{type(self.steps[0]).__name__} takes one image, uint8 (height, width, 1 or 3) or float32 "
            f"(1 or 3, height, width), not {array.dtype} {array.shape}"
        )
