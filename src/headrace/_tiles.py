"""The layers that tiled convolution algorithms take, for the race and for its charts."""

from collections.abc import Sequence

TILE_SIDES = {"wt-8x8": 8, "wt-6x6": 6, "ft-8x8": 8, "ft-16x16": 16}
_WINOGRAD_KERNELS = {("headrace", "wt-8x8"): (3, 5)}  # The sides that it takes, where not just 3.


def objection(library: str, algorithm: str, kernel_size: Sequence[int], stride: int) -> str | None:
    """Why the algorithm cannot compute such a layer, if it cannot."""
    if algorithm not in TILE_SIDES:
        return None
    tile, kernel = TILE_SIDES[algorithm], "×".join(map(str, kernel_size))
    if stride != 1:
        return f"FFT and Winograd need stride 1, not {stride}"
    forms = [f"{side}×{side}" for side in _WINOGRAD_KERNELS.get((library, algorithm), (3,))]
    if algorithm.startswith("wt") and kernel not in forms:
        return f"Winograd needs a {' or '.join(forms)} kernel, not {kernel}"
    if max(kernel_size) > tile:
        return f"{algorithm} takes kernels up to {tile}×{tile}, not {kernel}"
    return None
