"""Leaves a recipe's last step, from levels to floats, to the GPU.

The workers then write, and the bus carries, a quarter of the bytes. The values are the workers' own.
"""

from dataclasses import replace
from typing import Any

from headrace._loading import _native
from headrace._loading.pixels.gpu.device import Cuda, Tensor
from headrace._loading.transforms.layout import Layout


class Floats:
    """Turns a batch of one recipe's levels into what that recipe ends in."""

    def __init__(self, gpu: Cuda, recipe: _native.Recipe) -> None:
        import torch

        self._torch, self._dtype = torch, getattr(torch, recipe.format.dtype.name)
        to_float = recipe.format.to_float
        # In double, a product is exact, so that the sum is rounded once, as by the workers' multiply-add.
        numbers = torch.tensor([to_float.scale, to_float.bias], dtype=torch.float64)[:, : recipe.channels]
        if recipe.format.layout != _native.Layout.hwc:
            numbers = numbers[:, :, None, None]
        with gpu.side_stream():
            self._scale, self._bias = gpu.upload(numbers.contiguous().numpy())

    def __call__(self, levels: Tensor) -> Tensor:
        floats = self._torch.empty_like(levels, dtype=self._torch.float32)
        return self._torch.addcmul(self._bias, levels, self._scale, out=floats).to(self._dtype)


class FloatsOnGpu:
    """Divides a transform's work: `layout` is the workers' part, and a call does the rest."""

    def __init__(self, gpu: Cuda, layout: Layout) -> None:
        """The layout must have no Python steps, which expect the floats."""
        self._floats = [Floats(gpu, recipe) if _can_wait(recipe) else None for recipe in layout.recipes]
        recipes = [recipe.up_to_levels() if _can_wait(recipe) else recipe for recipe in layout.recipes]
        self.layout = replace(layout, recipes=recipes)

    def __call__(self, images: Any) -> Any:
        """Takes a batch's image field: a tensor, or a list of them by view. Call it on the side stream."""
        views = images if self.layout.has_views else [images]
        views = [floats(view) if floats else view for floats, view in zip(self._floats, views, strict=True)]
        return views if self.layout.has_views else views[0]


def _can_wait(recipe: _native.Recipe) -> bool:
    """Erased floats may have values that no level has."""
    return recipe.format.dtype != _native.Dtype.uint8 and not recipe.erases_floats
