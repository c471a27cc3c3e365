"""Lists the convolutions and linear layers that a model calls."""

from functools import partial
from typing import Any

import torch
from torch import nn

from headrace._suites.model.images import Shape, batch_of
from headrace._suites.model.layers import Layer

_KINDS_BY_KERNEL = {(3, 3): "conv 3×3", (1, 1): "conv 1×1"}


def layers_of(model: Any, shape: Shape, batch_size: int) -> list[Layer]:
    """In the order of their calls."""
    layers = []

    def note(name: str, module: Any, inputs: tuple[Any, ...]) -> None:
        if inputs:
            weight_shape = list(module.weight.shape)
            if getattr(module, "transposed", False):
                weight_shape[:2] = module.out_channels, module.in_channels // module.groups
            layers.append(Layer(name, _kind(module), weight_shape, list(inputs[0].shape[1:])))

    hooks = [
        module.register_forward_pre_hook(partial(note, name or type(module).__name__))
        for name, module in model.named_modules()
        if isinstance(module, nn.modules.conv._ConvNd | nn.Linear)
    ]
    try:
        with torch.no_grad():
            model(torch.from_numpy(batch_of(shape, batch_size)))
    finally:
        for hook in hooks:
            hook.remove()
    return layers


def _kind(module: Any) -> str:
    if isinstance(module, nn.Linear):
        return "linear"
    if module.transposed:
        return "other conv"
    if module.groups == module.in_channels > 1:
        return "depthwise"
    return _KINDS_BY_KERNEL.get(module.kernel_size, "other conv")
