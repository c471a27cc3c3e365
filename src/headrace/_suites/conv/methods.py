"""The ways to compute a layer, with the error and the memory to expect of each."""

from dataclasses import dataclass
from typing import Literal

from headrace._suites.conv.layers import Layer

Algorithm = Literal["auto", "wt-8x8", "wt-6x6", "wt-4x4", "ft-8x8", "ft-16x16", "direct"]
Layout = Literal["nchw", "channels-last", "blocked"]
KernelTransform = Literal["timed", "kept"]

_TILE_SIDES = {"wt-8x8": 8, "wt-6x6": 6, "wt-4x4": 4, "ft-8x8": 8, "ft-16x16": 16}
_WINOGRAD_KERNELS = {("headrace", "wt-8x8"): (3, 5)}  # The sides that it takes, where not just 3.


@dataclass(frozen=True)
class Method:
    algorithm: Algorithm
    layout: Layout
    kernel_transform: KernelTransform

    @property
    def keeps_kernel(self) -> bool:
        return self.kernel_transform == "kept"


def objection(library: str, algorithm: str, layer: Layer) -> str | None:
    """Why the algorithm cannot compute such a layer, if it cannot."""
    if algorithm not in _TILE_SIDES:
        return None
    tile, kernel = _TILE_SIDES[algorithm], "×".join(map(str, layer.kernel_size))
    for name, value in (("stride", layer.stride), ("dilation", layer.dilation), ("groups", layer.groups)):
        if value != 1:
            return f"FFT and Winograd need {name} 1, not {value}"
    forms = [f"{side}×{side}" for side in _WINOGRAD_KERNELS.get((library, algorithm), (3,))]
    if algorithm.startswith("wt") and kernel not in forms:
        return f"Winograd needs a {' or '.join(forms)} kernel, not {kernel}"
    if max(layer.kernel_size) > tile:
        return f"{algorithm} takes kernels up to {tile}×{tile}, not {kernel}"
    return None


def error_bound(algorithm: Algorithm) -> float:
    """The relative L2 error past which a result is wrong. Any library's `auto` may choose Winograd."""
    return 3e-5 if algorithm == "auto" or algorithm.startswith("wt") else 3e-6


def transformed_kernel_bytes(algorithm: Algorithm, input_channels: int, output_channels: int) -> int:
    """At most: a complex product by three real ones keeps one and a half floats per point of the tile."""
    return 6 * _TILE_SIDES.get(algorithm, 0) ** 2 * input_channels * output_channels
