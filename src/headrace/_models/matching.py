"""Finds the engine's layers in a recording, each with all that can be fused into it."""

from typing import Any

from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from headrace._models import placement
from headrace._models.aliasing import Aliasing
from headrace._models.constants import is_symbolic
from headrace._models.layers import CHANNELS, NCHW, Axes, Image, Layer, Step, activation_of
from headrace._models.recording import CONVOLUTIONS, arguments_of, aten, layout_of

_RESHAPES = {aten.view.default, aten.reshape.default, aten.flatten.using_ints, aten.squeeze.dim}
_RESHAPES |= {aten.squeeze.dims, aten.squeeze.default, aten.unsqueeze.default}
_ARITHMETIC: dict[Any, Any] = {getattr(aten, name).Tensor: name for name in ("add", "sub", "mul", "div")}
# By rank. Rows that are not images count as the pixels of one, so that the engine multiplies them together.
_LINEAR_AXES = {2: (3, 1), 3: (2, 3, 1), 4: (0, 2, 3, 1)}


class Matching:
    """`layers` in an order that they can run in, and in `left` why a convolution is not among them."""

    def __init__(self, graph: Any, constants: set[Node], aliasing: Aliasing) -> None:
        self.layers: list[Layer] = []
        self.left: dict[Node, str] = {}
        self._constants = constants
        self._position = aliasing.position
        self._images: dict[Node, Image] = {}  # The nodes whose value a layer gives.
        for node in graph.nodes:
            if node in aliasing.effects:  # It may write to a result, which PyTorch holds from here on.
                self._images.clear()
            elif node.op == "call_function" and "layout" in node.meta and node not in constants:
                _ = self._start_layer(node) or self._follow_view(node) or self._absorb(node)
        self.layers.sort(key=lambda layer: self._position[layer.result])

    def _start_layer(self, node: Node) -> bool:
        if node.target in (*CONVOLUTIONS, aten.linear.default):
            layer, reason = None, self._obstacle(node)
            if not reason:
                layer = self._weighted_layer(node)
                reason = placement.reason_to_leave(layer)
            if reason:
                self.left[node] = reason
                return False
        else:
            layer = self._pool(node)
        if layer is None:
            return False
        self.layers.append(layer)
        self._end_at(layer, node, layer.axes)
        return True

    def _obstacle(self, node: Node) -> str | None:
        input, weight, bias, *options = arguments_of(node).values()
        if not all(layout_of(operand).suits_engine for operand in node.all_input_nodes):
            return "it is not float32 on the CPU"
        if weight not in self._constants or (bias is not None and bias not in self._constants):
            return "its weights are not constant"
        shape, weight_shape = layout_of(input).shape, layout_of(weight).shape
        if is_symbolic((options, weight_shape)):
            return "its form depends on the input's size"
        if any(size == 0 for size in (*shape, *weight_shape)):
            return "it is empty"
        if node.target in CONVOLUTIONS:
            return None if len(shape) == 4 else "its input has no batch dimension"
        has_plain_bias = bias is None or layout_of(bias).shape == weight_shape[:1]
        if len(shape) not in _LINEAR_AXES or len(weight_shape) != 2 or not has_plain_bias:
            return "its shapes are not those of a 1×1 convolution"
        return None

    def _weighted_layer(self, node: Node) -> Layer:
        arguments = arguments_of(node)
        input, weight, bias = (arguments.pop(name) for name in ("input", "weight", "bias"))
        if node.target in CONVOLUTIONS:
            return Layer("convolution", node, self._image(input, NCHW), _plain(arguments), weight, bias)
        image = self._images.get(input)
        if image is None or image.axes[-1] != CHANNELS:
            image = Image(input, _LINEAR_AXES[len(layout_of(input).shape)])
        return Layer("linear", node, image, {}, weight, bias, axes=image.axes)

    def _pool(self, node: Node) -> Layer | None:
        """Only of a layer's result: a pool alone is not worth leaving PyTorch for."""
        image = self._images.get(node.args[0]) if node.args and isinstance(node.args[0], Node) else None
        if image is None or is_symbolic(node.args) or not layout_of(node).suits_engine:
            return None
        if node.target is aten.max_pool2d.default and image.axes == NCHW:
            _, kernel, stride, padding, dilation, ceil_mode = _plain(arguments_of(node)).values()
            options = {
                "kernel": kernel,
                "stride": stride or kernel,
                "padding": padding,
                "ceil_mode": ceil_mode,
            }
            return Layer("max_pool", node, image, options) if set(dilation) == {1} else None
        if node.target is aten.adaptive_avg_pool2d.default and image.axes == NCHW:
            return Layer("average_pool", node, image, {}) if set(node.args[1]) == {1} else None
        if node.target is aten.mean.dim:
            arguments = arguments_of(node)
            if {image.axes[dim] for dim in arguments["dim"] or ()} == {2, 3}:
                kept = tuple(axis for axis in image.axes if arguments["keepdim"] or axis < 2)
                return Layer("average_pool", node, image, {}, axes=kept)
        return None

    def _follow_view(self, node: Node) -> bool:
        """A permutation moves nothing, nor does a reshape that adds or drops unit rows and columns."""
        operand = node.args[0] if node.args else None
        if not isinstance(operand, Node) or operand not in self._images:
            return False
        layer, axes = self._images[operand]
        if node.target is aten.permute.default:
            axes = tuple(axes[dim] for dim in node.args[1])
        elif node.target is aten.transpose.int:
            first, second = axes[node.args[1]], axes[node.args[2]]
            axes = tuple({first: second, second: first}.get(axis, axis) for axis in axes)
        elif node.target in _RESHAPES and _is_flat(operand, node) and axes[:2] == NCHW[:2]:
            axes = NCHW[: len(layout_of(node).shape)]
        elif node.target is not aten.contiguous.default:
            return False
        self._images[node] = Image(layer, axes)
        if len(operand.users) == 1 and layer.open_end is operand:
            layer.open_end = node
        return True

    def _absorb(self, node: Node) -> bool:
        """Fuses the node into the latest layer whose result only this node reads."""
        for operand in sorted(node.all_input_nodes, key=self._position.__getitem__, reverse=True):
            if operand not in self._images or len(operand.users) > 1:
                continue
            layer, axes = self._images[operand]
            if layer.open_end is not operand or layer.weight is None or "activation" in layer.options:
                continue
            fits = layout_of(node).suits_engine and _have_one_shape(node, operand)
            if fits and (word := self._fuse(layer, node, operand, axes)):
                layer.absorbed.append(word)
                del self._images[operand]
                self._end_at(layer, node, axes)
                return True
        return False

    def _fuse(self, layer: Layer, node: Node, operand: Node, axes: Axes) -> str | None:
        """Adds the node to the layer if it can, and says what it was."""
        if is_symbolic((node.args, node.kwargs)):
            return None
        if activation := activation_of(node):
            layer.options |= activation
            return str(activation["activation"])
        if layer.residual is not None:
            return None
        if node.target is aten.batch_norm.default:
            _, *statistics, training, _, epsilon, _ = arguments_of(node).values()
            is_constant = all(each is None or each in self._constants for each in statistics)
            if training or not is_constant or axes[1] != CHANNELS:
                return None
            layer.steps.append(Step("batch_norm", (*statistics, epsilon)))
            return "batch norm"
        kind = _ARITHMETIC.get(node.target)
        if kind is None or node.kwargs.get("alpha", 1) != 1 or node.args[0] is node.args[1]:
            return None
        if node.args[0] is not operand and kind in ("sub", "div"):
            return None
        other = node.args[1] if node.args[0] is operand else node.args[0]
        if not isinstance(other, Node) or (other in self._constants and _is_per_channel(other, axes)):
            layer.steps.append(Step(kind, (other,)))
            return "bias" if kind in ("add", "sub") else "scale"
        if kind == "add" and layout_of(other).suits_engine and _have_one_shape(other, operand):
            layer.residual = self._image(other, axes)
            return "residual"
        return None

    def _image(self, node: Node, axes: Axes) -> Image:
        """Straight from a layer where its result has these axes, and otherwise by way of PyTorch."""
        image = self._images.get(node)
        return image if image and image.axes == axes else Image(node, axes)

    def _end_at(self, layer: Layer, node: Node, axes: Axes) -> None:
        layer.result = layer.open_end = node
        layer.axes = axes
        self._images[node] = Image(layer, axes)


def _plain(arguments: dict[str, Any]) -> dict[str, Any]:
    """With a pair for each list of one number or two."""
    return {
        name: (*value[:1], *value[-1:]) if isinstance(value, list | tuple) else value
        for name, value in arguments.items()
    }


def _have_one_shape(first: Node, second: Node) -> bool:
    """With symbolic sizes, the answer becomes a condition for using the graph."""
    shapes = layout_of(first).shape, layout_of(second).shape
    return len(shapes[0]) == len(shapes[1]) and shapes[0] == shapes[1]


def _is_flat(first: Node, second: Node) -> bool:
    """Whether both are (batch, channels), with up to two more dimensions of size 1."""
    shapes = layout_of(first).shape, layout_of(second).shape
    if not all(2 <= len(shape) <= 4 for shape in shapes):
        return False
    units = (*shapes[0][2:], *shapes[1][2:])
    return all(statically_known_true(size == 1) for size in units) and shapes[0][:2] == shapes[1][:2]


def _is_per_channel(node: Node, axes: Axes) -> bool:
    shape = layout_of(node).shape
    return all(
        size == 1 or axis == CHANNELS for size, axis in zip(reversed(shape), reversed(axes), strict=False)
    )
