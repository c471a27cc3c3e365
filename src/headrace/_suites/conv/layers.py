"""The shape of a convolution, and the named ones."""

import math
from dataclasses import dataclass, replace

from headrace._suites.conv.networks import NETWORKS, Row

Size = tuple[int, int]

DEFAULT_LAYER = "vgg-a/conv5"


@dataclass(frozen=True)
class Layer:
    """Its fields are the race's axes of the same names. Sizes are height and width."""

    batch_size: int
    input_channels: int
    output_channels: int
    input_size: Size
    kernel_size: Size
    padding: int
    stride: int = 1
    dilation: int = 1
    groups: int = 1

    @property
    def reach(self) -> Size:
        """The height and width of the inputs that the dilated kernel spans."""
        rows, columns = (self.dilation * (kernel - 1) + 1 for kernel in self.kernel_size)
        return rows, columns

    @property
    def is_depthwise(self) -> bool:
        return self.groups == self.input_channels == self.output_channels

    @property
    def output_size(self) -> Size:
        rows, columns = (
            (size + 2 * self.padding - reach) // self.stride + 1
            for size, reach in zip(self.input_size, self.reach, strict=True)
        )
        return rows, columns

    @property
    def input_shape(self) -> tuple[int, int, int, int]:
        return self.batch_size, self.input_channels, *self.input_size

    @property
    def weight_shape(self) -> tuple[int, int, int, int]:
        return self.output_channels, self.input_channels // self.groups, *self.kernel_size

    @property
    def output_shape(self) -> tuple[int, int, int, int]:
        return self.batch_size, self.output_channels, *self.output_size

    @property
    def operations(self) -> int:
        """The multiplications and additions of the direct algorithm."""
        return 2 * math.prod(self.output_shape) * math.prod(self.weight_shape[1:])

    @property
    def bytes_needed(self) -> int:
        """Roughly, for a trial: beside each operand, a rival holds copies in its own layout."""
        padded = math.prod(size + 2 * self.padding for size in self.input_size)
        images = self.batch_size * self.input_channels * padded + math.prod(self.output_shape)
        return 4 * (4 * images + 8 * math.prod(self.weight_shape))

    def is_called(self, name: str) -> bool:
        """A named layer is still itself at another batch size."""
        return replace(LAYERS[name], batch_size=self.batch_size) == self


def _square(batch: int, inputs: int, outputs: int, size: int, kernel: int, padding: int) -> Layer:
    return Layer(batch, inputs, outputs, (size, size), (kernel, kernel), padding)


def _of_network(row: Row) -> Layer:
    inputs, outputs, size, kernel, stride, groups = row
    return Layer(16, inputs, outputs, (size, size), (kernel, kernel), kernel // 2, stride, groups=groups)


def _distinct(layers: dict[str, Layer]) -> list[str]:
    """The first name of each shape."""
    names: dict[Layer, str] = {}
    for name, layer in layers.items():
        names.setdefault(layer, name)
    return list(names.values())


CLASSIC = {
    "vgg-a/conv1": _square(64, 3, 64, size=224, kernel=3, padding=1),
    "vgg-a/conv2": _square(64, 64, 128, size=112, kernel=3, padding=1),
    "vgg-a/conv3.1": _square(64, 128, 256, size=56, kernel=3, padding=1),
    "vgg-a/conv3.2": _square(64, 256, 256, size=56, kernel=3, padding=1),
    "vgg-a/conv4.1": _square(64, 256, 512, size=28, kernel=3, padding=1),
    "vgg-a/conv4.2": _square(64, 512, 512, size=28, kernel=3, padding=1),
    "vgg-a/conv5": _square(64, 512, 512, size=14, kernel=3, padding=1),
    "alexnet/conv2": _square(128, 64, 192, size=27, kernel=5, padding=2),
    "alexnet/conv3": _square(128, 192, 384, size=13, kernel=3, padding=1),
    "alexnet/conv4": _square(128, 384, 256, size=13, kernel=3, padding=1),
    "alexnet/conv5": _square(128, 256, 256, size=13, kernel=3, padding=1),
    "overfeat/conv2": _square(128, 96, 256, size=24, kernel=5, padding=0),
    "overfeat/conv3": _square(128, 256, 512, size=12, kernel=3, padding=1),
    "overfeat/conv4": _square(128, 512, 1024, size=12, kernel=3, padding=1),
    "overfeat/conv5": _square(128, 1024, 1024, size=12, kernel=3, padding=1),
}
OTHERS = {
    "resnet/conv2": _square(16, 64, 64, size=56, kernel=3, padding=1),
    "resnet/conv3": _square(16, 128, 128, size=28, kernel=3, padding=1),
    "inception/3x3": _square(16, 96, 96, size=35, kernel=3, padding=1),
    "inception/5x5": _square(16, 48, 64, size=35, kernel=5, padding=2),
    "unet/down": _square(16, 128, 256, size=32, kernel=3, padding=1),
    "unet/up": _square(16, 192, 64, size=48, kernel=3, padding=1),
    "pose/5x5": _square(16, 96, 128, size=40, kernel=5, padding=2),
    "pose/7x7": _square(16, 128, 128, size=46, kernel=7, padding=3),
}
OF_NETWORKS = {
    f"{network}/{path}": _of_network(row) for network, rows in NETWORKS.items() for path, row in rows.items()
}
CUSTOM = "custom"
LAYERS = CLASSIC | OTHERS | OF_NETWORKS | {CUSTOM: _square(16, 64, 64, size=56, kernel=3, padding=0)}

GROUPS = {
    network: [name for name in LAYERS if name.startswith(f"{network}/")]
    for network in ("vgg-a", "alexnet", "overfeat", *NETWORKS)
} | {"all": list(CLASSIC), "others": list(OTHERS), "networks": _distinct(OF_NETWORKS)}
