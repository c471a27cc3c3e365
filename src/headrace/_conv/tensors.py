"""Sends a convolution of tensors through the PyTorch operator, where PyTorch needs to see it.

Dynamo traces this file, so it stays with plain Python and PyTorch's public functions on that path.
"""

from typing import Any

import numpy as np
import torch

from headrace._arguments import whole_number
from headrace._conv import torch_operator
from headrace._conv.geometry import pair
from headrace._conv.layer import Options
from headrace._conv.tracing import is_traced

_PLAIN = (type(None), torch.Tensor, torch.nn.Parameter, np.ndarray)


def needs_operator(*operands: Any) -> bool:
    """Whether the call is being recorded or differentiated. Otherwise the engine is called directly."""
    if torch.compiler.is_dynamo_compiling() or is_traced():
        return True
    has_gradients = torch.is_grad_enabled()
    for operand in operands:
        if isinstance(operand, torch.Tensor) and (
            type(operand) not in _PLAIN or (has_gradients and operand.requires_grad)
        ):
            return True
    return False


def convolve(
    input: Any, weight: Any, bias: Any, residual: Any, out: Any, options: Options, torch_threads: bool = False
) -> Any:
    """With `torch_threads` it uses as many threads as PyTorch does at the time of the call."""
    input, weight = _as_tensor("input", input), _as_tensor("weight", weight)
    bias = None if bias is None else _as_tensor("bias", bias)
    residual = None if residual is None else _as_tensor("residual", residual)
    operands = [each for each in (input, weight, bias, residual) if each is not None]
    has_gradient = torch.is_grad_enabled() and any(each.requires_grad for each in operands)
    if out is not None and (
        has_gradient or (torch.is_grad_enabled() and _as_tensor("out", out).requires_grad)
    ):
        raise ValueError(
            "out= cannot be used where a gradient is needed; leave it out, or use torch.no_grad()"
        )
    if input.ndim not in (3, 4):
        raise ValueError("input must have the shape (batch, channels, height, width), or that of one image")

    is_batch = input.ndim == 4
    if not is_batch:
        input, residual = input[None], None if residual is None else residual[None]
    # The derivative of an activation needs its input, which the engine would never write.
    fused, separate = (None, options.activation) if has_gradient else (options.activation, None)
    threads = None if options.threads is None else whole_number("threads", options.threads, 1)
    settings = _operator_options(options, fused, torch_operator.TORCH_THREADS if torch_threads else threads)
    result = torch_operator.conv2d(input, weight, bias, residual, *settings)
    result = torch_operator.activate(result, separate, options.negative_slope)
    result = result if is_batch else result[0]
    return result if out is None else _fill(out, result)


def _operator_options(options: Options, activation: str | None, threads: int | None) -> tuple[Any, ...]:
    stride, padding, dilation, groups, _, negative_slope, algorithm, _, keep_kernel = options
    if isinstance(padding, str) and padding not in ("same", "valid"):
        raise ValueError(f"padding must be a number, a pair, 'same' or 'valid', not {padding!r}")
    return (
        pair("stride", stride, 1),
        None if padding == "same" else pair("padding", 0 if padding == "valid" else padding, 0),
        pair("dilation", dilation, 1),
        whole_number("groups", groups, 1),
        activation,
        negative_slope,
        algorithm,
        threads,
        keep_kernel,
    )


def _as_tensor(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        if torch.compiler.is_dynamo_compiling() and torch.compiler.is_exporting():
            raise TypeError(f"a strict export would lose the values of the NumPy array {name}; pass a tensor")
        return torch.from_numpy(value)
    if not isinstance(value, torch.Tensor):
        raise TypeError(f"{name} must be a NumPy array or a torch tensor, not {type(value).__name__}")
    return value


def _fill(out: Any, result: Any) -> Any:
    if not isinstance(out, torch.Tensor) or out.dtype != torch.float32:
        raise TypeError("out must be a float32 tensor where PyTorch records the call")
    if not torch.jit.is_tracing() and out.shape != result.shape:
        raise ValueError(f"out must have the shape {tuple(result.shape)}, not {tuple(out.shape)}")
    return out.copy_(result)
