"""A function as a graph of PyTorch's operators, with what is known of each tensor."""

from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_aggregate

aten = torch.ops.aten
PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter)
SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)
CONVOLUTIONS = (aten.conv2d.default, aten.conv2d.padding)
DROPOUTS = {
    getattr(aten, f"{kind}dropout{ending}")
    for kind in ("", "feature_", "alpha_", "feature_alpha_")
    for ending in ("", "_")
}


class NotRecordableError(Exception):
    """A graph would not do all that the function does. The message completes "It runs in Python, since"."""


@dataclass(frozen=True)
class Layout:
    """What the original function's tensor is like. Sizes and strides may be symbolic."""

    shape: tuple[Any, ...]
    strides: tuple[Any, ...]
    dtype: Any
    device: Any = "cpu"

    @classmethod
    def of(cls, tensor: Any) -> "Layout":
        if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
            raise NotRecordableError("it uses a sparse, nested or quantized tensor")
        return cls(tuple(tensor.shape), tuple(tensor.stride()), tensor.dtype, tensor.device)

    @property
    def suits_engine(self) -> bool:
        return bool(self.dtype == torch.float32 and torch.device(self.device).type == "cpu")


@dataclass(frozen=True)
class Recording:
    """A graph. A node's `meta` has its `layout`, its `module`, and the `base` whose memory it shares."""

    graph: Any
    inputs: list[Any]  # Nodes. One that stands for a size has that in `meta["size"]`.
    found: dict[Any, Any]  # The real tensors that the function used without being given them, by node.


def arguments_of(node: Node) -> dict[str, Any]:
    """An operator's arguments by name, with the defaults of those that were left out."""
    declared = node.target._schema.arguments
    defaults = {argument.name: argument.default_value for argument in declared}
    return defaults | dict(zip(defaults, node.args, strict=False)) | dict(node.kwargs)


def layout_of(node: Node) -> Layout:
    layout: Layout = node.meta["layout"]
    return layout


def leaves_of(values: Any) -> list[Any]:
    """Everything within nested tuples, lists, dictionaries and slices."""
    leaves: list[Any] = []
    map_aggregate(values, leaves.append)
    return leaves
