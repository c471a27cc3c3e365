"""The convolution as a PyTorch module. Importing this also registers `torch.ops.headrace.conv2d`."""

from typing import Any

import torch
from torch.nn import functional

from headrace._conv import tensors, torch_operator
from headrace._conv.activations import ActivationName, activation_of
from headrace._conv.layer import Options

__all__ = ["Conv2d"]


class Conv2d(torch.nn.Conv2d):  # type: ignore[misc]
    """`torch.nn.Conv2d`, with its arguments and parameters, whose forward pass runs on Headrace's engine.

    It keeps its transformed kernel until the weights change. Other dtypes and devices, and autocast, go to
    PyTorch. It computes activation(convolution + bias + residual).
    """

    def __init__(
        self,
        *args: Any,
        activation: ActivationName | None = None,
        negative_slope: float = 0.01,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        activation_of(activation, negative_slope)
        self.activation, self.negative_slope = activation, negative_slope

    def forward(self, input: Any, residual: Any = None) -> Any:
        window = self.stride, self.padding, self.dilation, self.groups
        if self.padding_mode != "zeros":
            input = functional.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            window = self.stride, 0, self.dilation, self.groups
        return _convolve(
            input, self.weight, self.bias, residual, window, self.activation, self.negative_slope
        )

    def extra_repr(self) -> str:
        text: str = super().extra_repr()
        return f"{text}, activation={self.activation!r}" if self.activation else text


@torch.fx.wrap  # type: ignore[untyped-decorator]
def _convolve(
    input: Any, weight: Any, bias: Any, residual: Any, window: Any, activation: Any, negative_slope: float
) -> Any:
    """One node for `torch.fx`, whose proxies have no dtype or device to choose by."""
    is_ours = all(each.is_cpu and each.dtype == torch.float32 for each in (input, weight))
    if not is_ours or torch.is_autocast_enabled("cpu"):
        return torch_operator.in_pytorch(input, weight, bias, residual, *window, activation, negative_slope)
    keeps = not (torch.is_grad_enabled() and weight.requires_grad)  # An optimizer is about to change it.
    stride, padding, dilation, groups = window
    options = Options(stride, padding, dilation, groups, activation, negative_slope, "auto", None, keeps)
    return tensors.convolve(input, weight, bias, residual, None, options, torch_threads=True)
