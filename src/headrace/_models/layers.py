"""A layer of the engine, as found in a recording, and the operators that it can absorb."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from torch.fx import Node

from headrace._models.recording import arguments_of, aten

# For each dimension of a tensor, the engine's: 0 is the batch, 1 channels, 2 rows and 3 columns.
# Dimensions of the engine's that the tensor lacks have the size 1.
Axes = tuple[int, ...]
NCHW: Axes = (0, 1, 2, 3)
CHANNELS = 1

_ACTIVATIONS = {
    aten.relu.default: "relu",
    aten.relu6.default: "relu6",
    aten.leaky_relu.default: "leaky_relu",
    aten.silu.default: "silu",
    aten.hardswish.default: "hardswish",
    aten.sigmoid.default: "sigmoid",
    aten.hardsigmoid.default: "hardsigmoid",
}
_CLAMPS = {(0, None): "relu", (0, 6): "relu6"}


class Image(NamedTuple):
    """A tensor seen as the engine's four dimensions. Its source is a layer, or a node that PyTorch runs."""

    source: "Layer | Node"
    axes: Axes


class Step(NamedTuple):
    """A change to each channel that folds into a layer's weight and bias. Its operands are constants."""

    kind: Literal["add", "sub", "mul", "div", "batch_norm"]
    operands: tuple[Any, ...]


@dataclass(eq=False)
class Layer:
    """activation(steps(convolution) + residual), or a pool."""

    kind: Literal["convolution", "linear", "max_pool", "average_pool"]
    first: Node
    input: Image
    options: dict[str, Any]  # For the engine's class.
    weight: Node | None = None
    bias: Node | None = None
    steps: list[Step] = field(default_factory=list)
    residual: Image | None = None
    absorbed: list[str] = field(default_factory=list)  # In words.
    result: Node = None  # The last node that it absorbed, and its axes.
    axes: Axes = NCHW
    open_end: Node | None = None  # The result, or a view of it, while nothing else has seen the value.

    @property
    def operands(self) -> list[Image]:
        return [self.input] if self.residual is None else [self.input, self.residual]


def activation_of(node: Node) -> dict[str, Any] | None:
    """The engine's options for the node, if it is an activation that the engine has."""
    if node.target is aten.gelu.default:
        return {"activation": "gelu_tanh" if arguments_of(node)["approximate"] == "tanh" else "gelu"}
    if node.target is aten.leaky_relu.default:
        return {"activation": "leaky_relu", "negative_slope": float(arguments_of(node)["negative_slope"])}
    if node.target in (aten.hardtanh.default, aten.clamp.default, aten.clamp_min.default):
        _, low, high, *_ = *arguments_of(node).values(), None
        name = _CLAMPS.get((low, high))
    else:
        name = _ACTIVATIONS.get(node.target)
    return {"activation": name} if name else None
