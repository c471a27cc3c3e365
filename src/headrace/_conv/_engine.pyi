import enum
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

_Floats: TypeAlias = npt.NDArray[np.float32]

class Algorithm(enum.Enum):
    direct = 0
    winograd6 = 1
    winograd8 = 2
    fourier8 = 3
    fourier16 = 4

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
    def __init__(self, algorithm: Algorithm, weight: _Floats, threads: int, /) -> None: ...
    @property
    def seconds(self) -> float: ...

def vector_sizes() -> tuple[int, int]:
    """The floats in a vector and the filters in a panel, for the instruction set in use."""

def convolve(
    input: _Floats,
    weight: _Floats,
    bias: _Floats | None,
    output: _Floats,
    stride: tuple[int, int],
    padding: tuple[int, int],
    algorithm: Algorithm,
    blocking: Blocking,
    kept: KeptWeights | None,
) -> tuple[list[float], int]:
    """Fills `output`. Returns the seconds of the four phases, and the bytes of workspace."""
