"""The ways to compute a layer, with the error and the memory to expect of each."""

from dataclasses import dataclass
from typing import Literal

from headrace._tiles import TILE_SIDES

Algorithm = Literal["auto", "wt-8x8", "wt-6x6", "ft-8x8", "ft-16x16", "direct"]
Layout = Literal["nchw", "channels-last", "blocked"]
KernelTransform = Literal["timed", "kept"]


@dataclass(frozen=True)
class Method:
    algorithm: Algorithm
    layout: Layout
    kernel_transform: KernelTransform

    @property
    def keeps_kernel(self) -> bool:
        return self.kernel_transform == "kept"


def error_bound(algorithm: Algorithm) -> float:
    """The relative L2 error past which a result is wrong. Any library's `auto` may choose Winograd."""
    return 3e-5 if algorithm == "auto" or algorithm.startswith("wt") else 3e-6


def transformed_kernel_bytes(algorithm: Algorithm, input_channels: int, output_channels: int) -> int:
    """At most: a complex product by three real ones keeps one and a half floats per point of the tile."""
    return 6 * TILE_SIDES.get(algorithm, 0) ** 2 * input_channels * output_channels
