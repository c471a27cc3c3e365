"""The convolution as a PyTorch module. Importing this also registers `torch.ops.headrace.conv2d`."""

from typing import Any

import torch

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
        weight, bias, padding = self.weight, self.bias, self.padding
        is_ours = all(each.is_cpu and each.dtype == torch.float32 for each in (input, weight))
        if not is_ours or torch.is_autocast_enabled("cpu"):
            result = self._conv_forward(input, weight, bias)
            result = result if residual is None else result + residual
            return torch_operator.activate(result, self.activation, self.negative_slope)
        if self.padding_mode != "zeros":
            input = torch.nn.functional.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = 0
        keeps = not (torch.is_grad_enabled() and weight.requires_grad)  # An optimizer is about to change it.
        window = self.stride, padding, self.dilation, self.groups
        options = Options(*window, self.activation, self.negative_slope, "auto", None, keeps)
        return tensors.convolve(input, weight, bias, residual, None, options, torch_threads=True)

    def extra_repr(self) -> str:
        text: str = super().extra_repr()
        return f"{text}, activation={self.activation!r}" if self.activation else text
