"""`torch.ops.headrace.conv2d`, through which PyTorch traces, exports, compiles and differentiates the engine.

Importing this file registers it. The engine computes the forward pass, and PyTorch all derivatives.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.nn import functional

from headrace._conv.activations import activation_of
from headrace._conv.arrays import check_tensor
from headrace._conv.geometry import geometry_of, window_of
from headrace._conv.kept_layers import layer_for
from headrace._conv.layer import Options

_library = torch.library.Library("headrace", "DEF")
_library.define(
    "conv2d(Tensor input, Tensor weight, Tensor? bias, Tensor? residual, int[2] stride, int[2]? padding, "
    "int[2] dilation, int groups, str? activation, float negative_slope, str algorithm, int? threads, "
    "bool keep_kernel) -> Tensor",  # No padding means "same".
    tags=(torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides),
)
conv2d = torch.ops.headrace.conv2d.default
TORCH_THREADS = 0  # As `threads`, where None means every core.

_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "relu": functional.relu,
    "relu6": functional.relu6,
    "silu": functional.silu,
    "hardswish": functional.hardswish,
    "gelu": functional.gelu,
    "gelu_tanh": lambda values: functional.gelu(values, approximate="tanh"),
    "sigmoid": torch.sigmoid,
    "hardsigmoid": functional.hardsigmoid,
}


def activate(values: Any, activation: str | None, negative_slope: float) -> Any:
    """The engine's activation of that name, by PyTorch."""
    if activation == "leaky_relu":
        return functional.leaky_relu(values, negative_slope)
    if activation is not None and activation not in _ACTIVATIONS:
        activation_of(activation, negative_slope)  # It raises the error.
    return values if activation is None else _ACTIVATIONS[activation](values)


def in_pytorch(input: Any, weight: Any, bias: Any, residual: Any, *options: Any) -> Any:
    """The operator's meaning, in PyTorch's own operators."""
    stride, padding, dilation, groups, activation, negative_slope, *_ = options
    result = functional.conv2d(
        input, weight, bias, stride, "same" if padding is None else padding, dilation, groups
    )
    return activate(result if residual is None else result + residual, activation, negative_slope)


def _options_of(stride: Any, padding: Any, dilation: Any, *rest: Any) -> Options:
    options = Options(tuple(stride), "same" if padding is None else tuple(padding), tuple(dilation), *rest)
    return options._replace(threads=torch.get_num_threads()) if options.threads == TORCH_THREADS else options


def _new_output(input: Any, weight: Any, bias: Any, residual: Any, *rest: Any) -> Any:
    """Also the fake kernel, so that the two cannot disagree. It is channels-last if the input is."""
    options = _options_of(*rest)
    for name, tensor in (("input", input), ("weight", weight), ("bias", bias), ("residual", residual)):
        if tensor is not None:
            check_tensor(name, tensor)
    window = window_of(tuple(weight.shape), None if bias is None else tuple(bias.shape), *options[:4])
    shape = geometry_of(window, tuple(input.shape)).output_shape
    if residual is not None and tuple(residual.shape) != shape:
        raise ValueError(f"residual must have the output's shape {shape}, not {tuple(residual.shape)}")
    return torch.empty(shape, dtype=torch.float32, device=input.device, memory_format=layout_for(input))


def layout_for(images: Any) -> Any:
    """That of the output: the rule of `arrays.is_channels_last`, in a form that suits symbolic sizes."""
    _, channels, rows, columns = images.shape
    is_last = images.stride(1) == 1 and (
        rows * columns > 1 if channels == 1 else images.stride(3) >= channels
    )
    return torch.channels_last if is_last else torch.contiguous_format


def _in_engine(input: Any, weight: Any, bias: Any, residual: Any, *options: Any) -> Any:
    result = _new_output(input, weight, bias, residual, *options)
    layer_for(weight, bias, _options_of(*options))._run(input.detach(), _detached(residual), result)
    return result


def _detached(tensor: Any) -> Any:
    return None if tensor is None else tensor.detach()


def _with_autograd(*arguments: Any) -> Any:
    tensors = [tensor for tensor in arguments[:4] if tensor is not None]
    has_tangent = any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors)
    if has_tangent or torch._C._are_functorch_transforms_active():
        return in_pytorch(*arguments)
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return _Differentiable.apply(*arguments)
    with torch._C._AutoDispatchBelowAutograd():
        return conv2d(*arguments)


class _Differentiable(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, input: Any, weight: Any, bias: Any, residual: Any, *options: Any) -> Any:
        ctx.options = options
        has_activation = options[4] is not None
        ctx.save_for_backward(input, weight, *((bias, residual) if has_activation else ()))
        with torch._C._AutoDispatchBelowAutograd():
            return conv2d(input, weight, bias, residual, *options)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        input, weight, *_ = saved = ctx.saved_tensors
        stride, padding, dilation, groups, activation, negative_slope, *rest = ctx.options
        if activation is not None:  # Its input was never written, so it is computed again.
            sums = conv2d(*saved, stride, padding, dilation, groups, None, negative_slope, *rest)
            _, pull_back = torch.func.vjp(lambda values: activate(values, activation, negative_slope), sums)
            [gradient] = pull_back(gradient)
        rows, columns = input.shape[2:]
        if padding is None:
            input, padding = _padded_evenly(input, weight.shape[2:], dilation)
        wanted = list(ctx.needs_input_grad[:3])
        found = torch.ops.aten.convolution_backward(
            gradient,
            input,
            weight,
            weight.shape[:1],
            stride,
            padding,
            dilation,
            False,
            [0, 0],
            groups,
            wanted,
        )
        of_input, of_weight, of_bias = (
            each if want else None for each, want in zip(found, wanted, strict=True)
        )
        of_input = None if of_input is None else of_input[:, :, :rows, :columns]
        of_residual = gradient if ctx.needs_input_grad[3] else None
        return of_input, of_weight, of_bias, of_residual, *[None] * len(ctx.options)


def _padded_evenly(input: Any, kernel: Sequence[int], dilation: Sequence[int]) -> tuple[Any, list[int]]:
    """An input and a padding for both sides that amount to "same", which may pad one more at the end."""
    rows, columns = (spacing * (taps - 1) for spacing, taps in zip(dilation, kernel, strict=True))
    if rows % 2 or columns % 2:
        input = functional.pad(input, (0, columns % 2, 0, rows % 2))
    return input, [rows // 2, columns // 2]


_library.impl("conv2d", _in_engine, "CompositeExplicitAutograd")
_library.impl("conv2d", _with_autograd, "Autograd")
_library.impl("conv2d", in_pytorch, "FuncTorchBatchedDecomposition")
torch.library.register_fake(conv2d, _new_output, lib=_library)
