"""The layers of a network, and the shapes of their results.

A layer names what it reads by number. The network's inputs come first, and then each layer's result.
"""

from dataclasses import dataclass
from functools import cached_property

from headrace._conv.activations import ActivationName
from headrace._conv.arrays import Floats
from headrace._conv.geometry import Padding, Stride, Window, geometry_of, pair, window_of

Shape = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Convolution:
    """With the arguments of `conv2d`."""

    input: int
    weight: Floats
    bias: Floats | None = None
    stride: Stride = 1
    padding: Padding = 0
    dilation: Stride = 1
    groups: int = 1
    residual: int | None = None
    activation: ActivationName | None = None
    negative_slope: float = 0.01

    @cached_property
    def window(self) -> Window:
        bias = None if self.bias is None else self.bias.shape
        return window_of(self.weight.shape, bias, self.stride, self.padding, self.dilation, self.groups)

    def result_shape(self, shapes: list[Shape]) -> Shape:
        shape = geometry_of(self.window, shapes[self.input]).output_shape
        if self.residual is not None and shapes[self.residual] != shape:
            raise ValueError(f"residual must have the output's shape {shape}, not {shapes[self.residual]}")
        return shape


@dataclass(frozen=True, eq=False)
class MaxPool:
    """With the arguments of `torch.nn.functional.max_pool2d`."""

    input: int
    kernel: Stride
    stride: Stride
    padding: Stride = 0
    ceil_mode: bool = False

    @cached_property
    def window(self) -> Window:
        """The kernel, stride and padding, in the form that a convolution has them."""
        return window_of((1, 1, *pair("kernel", self.kernel, 1)), None, self.stride, self.padding)

    def result_shape(self, shapes: list[Shape]) -> Shape:
        batch, channels, *sides = shapes[self.input]
        rows, columns = map(self._outputs, sides, self.window.kernel, self.window.stride, self.window.before)
        return batch, channels, rows, columns

    def _outputs(self, size: int, kernel: int, stride: int, padding: int) -> int:
        if 2 * padding > kernel:
            raise ValueError(f"padding must be at most half of the pooling's {kernel}, not {padding}")
        steps = (size + 2 * padding - kernel + (stride - 1 if self.ceil_mode else 0)) // stride
        if steps < 0:
            raise ValueError(f"the pooling's window of {kernel} is larger than the padded input")
        starts_inside = steps * stride < size + padding
        return steps + 1 if starts_inside else steps


@dataclass(frozen=True, eq=False)
class GlobalAveragePool:
    input: int

    def result_shape(self, shapes: list[Shape]) -> Shape:
        batch, channels, _, _ = shapes[self.input]
        return batch, channels, 1, 1


Layer = Convolution | MaxPool | GlobalAveragePool


def values_read(layer: Layer) -> tuple[int, ...]:
    if isinstance(layer, Convolution) and layer.residual is not None:
        return layer.input, layer.residual
    return (layer.input,)
