"""NumPy arrays and torch tensors, as the engine takes them and as the caller gets them back."""

import math
import sys
from typing import Any

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float32]

_FLOAT = 4  # Bytes.
_LINE = 64  # Bytes. An output that starts a cache line can be written past the caches.


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")  # Whoever holds a tensor has imported it.
    return torch is not None and isinstance(value, torch.Tensor)


def as_floats(name: str, value: Any) -> Floats:
    """A NumPy view of `value`. Nothing is converted, since a hidden copy would be timed as convolution."""
    if isinstance(value, np.ndarray):
        if value.dtype != np.float32:
            raise TypeError(f"{name} must be float32, not {value.dtype}; convert it with .astype('float32')")
        return value if value.flags.aligned else value.copy()
    if not is_tensor(value):
        raise TypeError(f"{name} must be a NumPy array or a torch tensor, not {type(value).__name__}")
    _refuse_recording(name, value)
    check_tensor(name, value)
    view: Floats = value.detach().numpy()
    return view


def check_tensor(name: str, tensor: Any) -> None:
    if not tensor.is_cpu:
        raise TypeError(f"{name} must be on the CPU, not on {tensor.device}; move it with .cpu()")
    if tensor.dtype != sys.modules["torch"].float32:
        raise TypeError(f"{name} must be float32, not {tensor.dtype}; convert it with .float()")


def refuse_gradients(name: str, value: Any) -> None:
    """An output without a gradient would silently stop the training of all that comes before it."""
    if is_tensor(value) and value.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise ValueError(
            f"{name} requires a gradient, which a NumPy result cannot carry; "
            "pass the input as a tensor, or call it under torch.no_grad()"
        )


def _refuse_recording(name: str, tensor: Any) -> None:
    """A trace would hold a tensor that is read as an array as a constant, with no derivative."""
    torch, proxies = sys.modules["torch"], sys.modules.get("torch.fx.experimental.proxy_tensor")
    if torch.jit.is_tracing() or (proxies and proxies.get_proxy_mode()):
        raise RuntimeError(
            f"{name} cannot be traced or exported here, since the graph would hold it as a constant; "
            "pass the input as a tensor, and make a Conv2d before tracing"
        )
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise ValueError(f"{name} has a tangent, which would be lost here; call conv2d on tensors")


def mark_written(out: Any) -> None:
    """So that a backward pass which needs a tensor's earlier values fails, and does not use the new ones."""
    if is_tensor(out):
        sys.modules["torch"].autograd.graph.increment_version(out)


def new_output(shape: tuple[int, int, int, int], *, channels_last: bool) -> Floats:
    raw = np.empty(math.prod(shape) * _FLOAT + _LINE, np.uint8)
    offset = -raw.__array_interface__["data"][0] % _LINE
    if not channels_last:
        return np.ndarray(shape, np.float32, raw, offset)
    batch, filters, rows, columns = shape
    return np.ndarray((batch, rows, columns, filters), np.float32, raw, offset).transpose(0, 3, 1, 2)


def as_batch(images: Floats) -> Floats:
    return images if images.ndim == 4 else images[None]


def given_residual(residual: Any, shape: tuple[int, ...]) -> Floats:
    view = as_floats("residual", residual)
    refuse_gradients("residual", residual)
    if view.shape != shape:
        raise ValueError(f"residual must have the output's shape {shape}, not {view.shape}")
    return view


def given_output(out: Any, shape: tuple[int, ...], **operands: Floats | None) -> Floats:
    view = as_floats("out", out)
    refuse_gradients("out", out)
    if view.shape != shape:
        raise ValueError(f"out must have the shape {shape}, not {view.shape}")
    if not view.flags.writeable or (isinstance(out, np.ndarray) and view is not out):
        raise ValueError("out must be writable and aligned")
    if _overlaps_itself(view):
        raise ValueError(
            f"out overlaps itself with the strides {view.strides}; give each value its own place"
        )
    for name, operand in operands.items():
        if operand is not None and np.may_share_memory(view, operand) and np.shares_memory(view, operand):
            raise ValueError(f"out overlaps {name}, which is still read while the output is written")
    return view


def like(example: Any, array: Floats) -> Any:
    return sys.modules["torch"].from_numpy(array) if is_tensor(example) else array


def for_torch(array: Floats | None) -> Any:
    """A tensor of the same memory, if PyTorch is in use."""
    torch = sys.modules.get("torch")
    return array if torch is None or array is None else torch.from_numpy(array)


def _overlaps_itself(array: Floats) -> bool:
    """Unless each axis steps past all the finer ones, as in any slice or transpose of a whole array."""
    extent = array.itemsize
    for step, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and step < extent:
            return array.size > 0
        extent += step * (size - 1)
    return False


def is_channels_last(images: Floats) -> bool:
    """With one channel or one pixel both layouts are the same memory, and the strides say which was meant."""
    _, channels, rows, columns = images.shape
    if channels == 1:
        return images.strides[1] == images.itemsize and rows * columns > 1
    return images.strides[1] == images.itemsize and abs(images.strides[3]) >= channels * images.itemsize
