"""The sizes of a convolution, checked as `torch.nn.functional.conv2d` checks them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from headrace._arguments import whole_number

Pair = tuple[int, int]
Stride = int | Sequence[int]
Padding = int | Sequence[int] | Literal["same", "valid"]

_MOST = 2**20  # Of a stride, padding or dilation. It keeps the engine's offsets far from overflowing.


class Window(NamedTuple):
    """A layer's weight shape, and how it moves over the input."""

    filters: int
    channels: int  # Of the input, in all groups together.
    kernel: Pair
    stride: Pair
    before: Pair  # The padding above and to the left.
    after: Pair
    dilation: Pair = (1, 1)
    groups: int = 1

    @property
    def is_depthwise(self) -> bool:
        return 1 < self.groups == self.channels == self.filters

    @property
    def reach(self) -> Pair:
        """The rows and columns of the input that one output's window spans."""
        rows, columns = ((size - 1) * step + 1 for size, step in zip(self.kernel, self.dilation, strict=True))
        return rows, columns


class Geometry(NamedTuple):
    """A layer at one input size: all that a plan depends on."""

    window: Window
    batch: int
    output: Pair

    @property
    def output_shape(self) -> tuple[int, int, int, int]:
        return (self.batch, self.window.filters, *self.output)


def window_of(
    weight: tuple[int, ...],
    bias: tuple[int, ...] | None,
    stride: Stride,
    padding: Padding,
    dilation: Stride = 1,
    groups: int = 1,
) -> Window:
    if len(weight) != 4 or 0 in weight:
        raise ValueError(
            f"weight must have the shape (filters, channels, height, width), none 0, not {weight}"
        )
    filters, channels, rows, columns = weight
    if bias is not None and bias != (filters,):
        raise ValueError(f"bias must have one value per filter, so the shape ({filters},), not {bias}")
    groups = whole_number("groups", groups, 1)
    if filters % groups:
        raise ValueError(f"groups must divide the {filters} filters, and {groups} does not")
    steps, gaps = pair("stride", stride, least=1), pair("dilation", dilation, least=1)
    if not isinstance(padding, str):
        before = after = pair("padding", padding, least=0)
    elif padding == "valid":
        before = after = (0, 0)
    elif padding != "same":
        raise ValueError(f"padding must be a number, a pair, 'same' or 'valid', not {padding!r}")
    elif steps != (1, 1):
        raise ValueError(f"padding='same' needs stride 1, not {steps}; give the padding in pixels")
    else:
        down, across = (rows - 1) * gaps[0], (columns - 1) * gaps[1]
        before, after = (down // 2, across // 2), (down - down // 2, across - across // 2)
    return Window(filters, channels * groups, (rows, columns), steps, before, after, gaps, groups)


def geometry_of(window: Window, input: tuple[int, ...]) -> Geometry:
    if len(input) not in (3, 4) or 0 in input[-2:]:
        raise ValueError(
            f"input must have the shape (batch, channels, height, width), or that of one image, not {input}"
        )
    channels, rows, columns = input[-3:]
    if channels != window.channels:
        remedy = f" in {window.groups} groups" if window.groups > 1 else ""
        if columns == window.channels:
            remedy += "; the shape is always NCHW, so pass an NHWC array as x.transpose(0, 3, 1, 2)"
        raise ValueError(f"input {input} has {channels} channels, but weight takes {window.channels}{remedy}")
    rows += window.before[0] + window.after[0]
    columns += window.before[1] + window.after[1]
    down, across = window.reach
    if rows < down or columns < across:
        kernel = f"{down}×{across} kernel" if window.dilation == (1, 1) else f"{down}×{across} dilated kernel"
        raise ValueError(f"the {kernel} is larger than the padded input, {rows}×{columns}")
    output = ((rows - down) // window.stride[0] + 1, (columns - across) // window.stride[1] + 1)
    return Geometry(window, input[0] if len(input) == 4 else 1, output)


def pair(name: str, value: int | Sequence[int], least: int) -> Pair:
    if not isinstance(value, tuple | list):
        number = whole_number(name, value, least, _MOST)
        return number, number
    if len(value) not in (1, 2):
        raise ValueError(f"{name} must be one number or two, not {value!r}")
    return whole_number(name, value[0], least, _MOST), whole_number(name, value[-1], least, _MOST)
