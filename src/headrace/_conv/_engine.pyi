import enum
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

_Floats: TypeAlias = npt.NDArray[np.float32]
_Pair: TypeAlias = tuple[int, int]

class Algorithm(enum.Enum):
    direct = 0
    winograd4 = 1
    winograd6 = 2
    winograd8 = 3
    fourier8 = 4
    fourier16 = 5

class ActivationKind(enum.Enum):
    none = 0
    relu = 1
    relu6 = 2
    leaky_relu = 3
    silu = 4
    hardswish = 5
    gelu = 6
    gelu_tanh = 7
    sigmoid = 8
    hardsigmoid = 9

class Activation:
    def __init__(self, kind: ActivationKind, negative_slope: float) -> None: ...

class Blocking:
    def __init__(
        self,
        threads: int,
        tiles: int,
        channels: int,
        filters: int,
        shared_blocks: int,
        weights_first: bool,
        stream_output: bool,
    ) -> None: ...

class KeptWeights:
    def __init__(
        self, algorithm: Algorithm, weight: _Floats, groups: int, threads: int, open_mp: int, /
    ) -> None: ...
    @property
    def seconds(self) -> float: ...

def vector_sizes() -> tuple[int, int]:
    """The floats in a vector and the filters in a panel, for the instruction set in use."""

def convolve(
    input: _Floats,
    weight: _Floats,
    bias: _Floats | None,
    residual: _Floats | None,
    output: _Floats,
    stride: _Pair,
    padding: _Pair,
    dilation: _Pair,
    groups: int,
    activation: Activation,
    algorithm: Algorithm,
    blocking: Blocking,
    kept: KeptWeights | None,
    open_mp: int,
) -> tuple[list[float], bool, int]:
    """Fills `output`. Returns the four phases' seconds, if a tile was spoiled, and the workspace's bytes."""

class Home(enum.Enum):
    input = 0
    output = 1
    between_sections = 2
    within_section = 3

class Value:
    def __init__(self, home: Home, place: int, channels: int, rows: int, columns: int, band: _Pair) -> None:
        """`band` is the first row that a layer takes, and their number."""

class Layer: ...

def convolution_layer(
    input: Value,
    output: Value,
    weights: KeptWeights,
    bias: _Floats | None,
    residual: Value | None,
    stride: _Pair,
    padding: _Pair,
    dilation: _Pair,
    activation: Activation,
    blocking: Blocking,
) -> Layer: ...
def max_pool_layer(input: Value, output: Value, kernel: _Pair, stride: _Pair, padding: _Pair) -> Layer: ...
def average_pool_layer(input: Value, output: Value) -> Layer: ...

class Section:
    def __init__(self, parts: Sequence[Sequence[Layer]], images: int, threads_apart: bool) -> None: ...

class Program:
    def __init__(self, sections: Sequence[Section], batch: int, threads: int) -> None: ...
    def run(
        self, inputs: Sequence[_Floats], outputs: Sequence[_Floats], open_mp: int, timed: bool
    ) -> tuple[bool, list[float]]:
        """Fills `outputs`. Returns whether a tile was spoiled and, if `timed`, the seconds of each layer."""
