"""What a graph assumes of a call's arguments, and how it comes to hold for other sizes."""

import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch._dynamo.source import LocalSource
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv
from torch.utils._pytree import tree_flatten, tree_unflatten

from headrace._models.recording import PLAIN_TENSORS, Layout, NotRecordableError

PLAIN_VALUES = (type(None), bool, int, float, str, bytes, torch.dtype, torch.device)

# How the arguments nest, or None for positional tensors, and then an entry for each leaf: a tensor's shape,
# strides and dtype, or another value's type and text.
Signature = tuple[Any, ...]


class Call(NamedTuple):
    """A call's arguments as a flat list."""

    leaves: Sequence[Any]
    nesting: Any

    @classmethod
    def of(cls, args: tuple[Any, ...], kwargs: dict[str, Any]) -> "Call":
        if not kwargs and all(type(each) is torch.Tensor for each in args):
            return cls(args, None)
        return cls(*flatten((args, kwargs)))

    def arguments(self, leaves: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments of the same call with other leaves."""
        return (tuple(leaves), {}) if self.nesting is None else tree_unflatten(leaves, self.nesting)

    def signature(self) -> Signature:
        return (self.nesting, *map(_entry, self.leaves))


def flatten(value: Any) -> tuple[list[Any], Any]:
    """The leaves and their nesting. A `torch.Size` is a leaf, since it would come back as a tuple."""
    leaves, nesting = tree_flatten(value, is_leaf=lambda each: isinstance(each, torch.Size))
    return leaves, nesting


def _entry(leaf: Any) -> tuple[Any, ...]:
    if type(leaf) in PLAIN_TENSORS and leaf.is_cpu and leaf.layout is torch.strided and not leaf.is_nested:
        return leaf.shape, leaf.stride(), leaf.dtype
    if type(leaf) in PLAIN_VALUES or isinstance(leaf, enum.Enum | torch.Size):
        return type(leaf), repr(leaf)  # Unlike the values, these tell 0.0 from -0.0, and equal NaN to NaN.
    kind = "tensor that is not a dense one on the CPU" if type(leaf) in PLAIN_TENSORS else type(leaf).__name__
    raise NotRecordableError(f"it is given a {kind}")


def form_of(call: Call) -> Signature:
    """A signature without the sizes: calls of one form can share a graph if its conditions hold."""
    entries = (
        (_dense_order(leaf), leaf.dtype) if isinstance(leaf, torch.Tensor) else _entry(leaf)
        for leaf in call.leaves
    )
    return (call.nesting, *entries)


def numbers_of(call: Call) -> Signature:
    return tuple(_entry(leaf) for leaf in call.leaves if type(leaf) in (int, float))


def sizes_of(call: Call) -> list[int]:
    return [size for leaf in call.leaves if isinstance(leaf, torch.Tensor) for size in leaf.shape]


def is_dense(call: Call) -> bool:
    """Whether the sizes and the form say what the strides are."""
    tensors = (leaf for leaf in call.leaves if isinstance(leaf, torch.Tensor))
    return all(tensor.stride() == _dense_strides(tensor.shape, _dense_order(tensor)) for tensor in tensors)


def without_gaps(call: Call) -> Call | None:
    """The call with dense copies of its crops and slices. None if a tensor is expanded or empty."""

    def dense(tensor: Any) -> Any:
        strides = _dense_strides(tensor.shape, _dense_order(tensor))
        return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)

    if any(0 in (*leaf.shape, *leaf.stride()) for leaf in call.leaves if isinstance(leaf, torch.Tensor)):
        return None
    leaves = [dense(leaf) if isinstance(leaf, torch.Tensor) else leaf for leaf in call.leaves]
    return Call(leaves, call.nesting)


class FreeSizes:
    """The inputs for a recording in which some sizes are symbols, and afterwards the conditions on those."""

    def __init__(self, call: Call, is_free: Sequence[bool]) -> None:
        self.shape_env = ShapeEnv(
            duck_shape=False, allow_scalar_outputs=False, allow_dynamic_output_shape_ops=False
        )
        self._sizes = [
            self._symbol(place, size) if free and size > 1 else size
            for place, (size, free) in enumerate(zip(sizes_of(call), is_free, strict=True))
        ]
        remaining = iter(self._sizes)
        self.inputs = []
        for leaf in call.leaves:
            if isinstance(leaf, torch.Tensor):
                shape = tuple(next(remaining) for _ in leaf.shape)
                leaf = Layout(shape, _dense_strides(shape, _dense_order(leaf)), leaf.dtype)
            self.inputs.append(leaf)

    def conditions(self) -> "Conditions":
        """All that the model, PyTorch and the rewriting have asked about the symbols so far."""
        fixed = {place: size for place, size in enumerate(self._sizes) if isinstance(size, int)}
        symbols = [size for size in self._sizes if not isinstance(size, int)]
        return Conditions(fixed, self.shape_env.produce_guards_expression(symbols) or "True")

    def _symbol(self, place: int, size: int) -> Any:
        source = LocalSource(f"size{place}")
        symbol = self.shape_env.create_symbol(size, source, DimDynamic.DYNAMIC)
        return self.shape_env.create_symintnode(symbol, hint=size, source=source)


class Conditions(NamedTuple):
    """The sizes that are fixed, by place, and PyTorch's expression for what must hold of the others."""

    fixed: dict[int, int]
    expression: str

    def hold_for(self, sizes: Sequence[int]) -> bool:
        if any(sizes[place] != size for place, size in self.fixed.items()):
            return False
        free = [size for place, size in enumerate(sizes) if place not in self.fixed]
        try:
            return min(free, default=2) > 1 and ShapeEnv().evaluate_guards_expression(self.expression, free)
        except ArithmeticError:  # Such as a division by a size that an image this small makes zero.
            return False


def _dense_order(tensor: Any) -> tuple[int, ...]:
    """The dimensions from the outermost in memory to the innermost."""
    strides, shape = tensor.stride(), tensor.shape
    return tuple(sorted(range(len(shape)), key=lambda dim: (-strides[dim], shape[dim] == 1)))


def _dense_strides(shape: Sequence[Any], order: Sequence[int]) -> tuple[Any, ...]:
    strides, step = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim], step = step, step * shape[dim]
    return tuple(strides)
