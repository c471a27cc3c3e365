"""Seeded random weights under which activations neither vanish nor explode, and every layer counts.

A library's own initial weights will not do. They start many residual branches and classifiers at zero, which
would hide those layers from the check, and activations that vanish become denormal numbers, which are slow.
"""

from typing import Any

import torch
from torch import nn

from headrace._suites.model.images import Shape, batch_of

_NORMS = (nn.modules.batchnorm._BatchNorm, nn.GroupNorm, nn.LayerNorm)
_WEIGHTED = (nn.modules.conv._ConvNd, nn.Linear)
_SWITCHED_OFF = 1e-3
_CALIBRATION_IMAGES = 2


@torch.no_grad()  # type: ignore[untyped-decorator]
def randomise(model: Any, shape: Shape) -> None:
    """Draws the weights, and then scales each layer so that its outputs have a mean square of one.

    A batch norm's statistics are drawn around the zero and one that then describe its input.
    """
    torch.manual_seed(0)
    for module in model.modules():
        _draw(module)
    layers = [module for module in model.modules() if isinstance(module, _WEIGHTED)]
    hooks = [layer.register_forward_hook(_rescale) for layer in layers]
    try:
        model(torch.from_numpy(batch_of(shape, _CALIBRATION_IMAGES)))
    finally:
        for hook in hooks:
            hook.remove()


def _draw(module: Any) -> None:
    for name, values in module.named_parameters(recurse=False):
        if isinstance(module, _WEIGHTED) and name == "weight":
            limit = (3 / values[0].numel()) ** 0.5
            values.uniform_(-limit, limit)
        elif isinstance(module, _NORMS) and name == "weight":
            values.uniform_(0.7, 1.3)
        elif name.endswith("bias"):
            values.normal_(0, 0.1)
        elif values.abs().max() < _SWITCHED_OFF:  # Such as a layer scale.
            values.uniform_(0.1, 0.3)
    if getattr(module, "running_var", None) is not None:
        module.running_mean.normal_(0, 0.1)
        module.running_var.uniform_(0.8, 1.2)


def _rescale(layer: Any, inputs: Any, output: Any) -> Any:
    scale = output.square().mean().rsqrt()
    for values in layer.parameters(recurse=False):
        values.mul_(scale)
    return output * scale
