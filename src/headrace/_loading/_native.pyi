"""The C++ image engine. It trusts its arguments, which the Python side has checked, and no file."""

import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_PIXELS: int

def isa() -> str:
    """The instruction set that a new pool uses. Raises ValueError for a bad HEADRACE_ISA."""

class Filter(enum.Enum):
    nearest = 0
    box = 1
    bilinear = 2
    hamming = 3
    bicubic = 4
    lanczos = 5

class Recipe:
    """Steps are applied in the order in which they are added, and `to_float` last."""

    def resize(self, height: int, width: int, filter: Filter, /) -> None: ...
    def resize_shorter_side(self, shorter: int, max_longer: int | None, filter: Filter, /) -> None: ...
    def center_crop(self, height: int, width: int, /) -> None: ...
    def random_resized_crop(
        self, height: int, width: int, scale: Sequence[float], ratio: Sequence[float], filter: Filter, /
    ) -> None: ...
    def random_horizontal_flip(self, probability: float, /) -> None: ...
    def to_float(self, scale: Sequence[float], bias: Sequence[float], /) -> None: ...

class Batch:
    def cancel(self) -> None: ...

class Pool:
    def __init__(self, recipe: Recipe, workers: int, spare_buffers: int, index_bytes: int, /) -> None: ...
    def submit(
        self,
        ids: Sequence[int],
        locations: Sequence[tuple[bytes, tuple[int, int, int] | None]],
        seed: int,
        epoch: int,
        /,
    ) -> Batch:
        """A location is a path and, in an archive, the offset, the size and the archive's `st_mtime_ns`."""

    def collect(
        self, batch: Batch, /
    ) -> tuple[NDArray[Any] | None, dict[int, str], dict[int, tuple[int, int]]] | None:
        """Waits for a batch, and returns None if the pool closes first.

        Gives the images (None if none loaded), the cause for each slot that failed, and the height and
        width for each slot whose image has another size than the array's.
        """

    def serve_fallback(self, worker: int, decode: Callable[[bytes], NDArray[np.uint8] | str], /) -> None:
        """Decodes for one worker until the pool closes. `decode` gives packed RGB, or why it cannot."""

    def counters(self) -> dict[str, int]: ...
    def close(self) -> None: ...

def jpeg_index(file: bytes, /) -> bytes | None:
    """The seek points, or None if the decoder declines the file. A damaged scan raises RuntimeError."""

def jpeg_crop(file: bytes, box: Sequence[int], index: bytes | None = None) -> bytes | None:
    """Planar RGB of a Pillow-style box, or None if the decoder declines the file."""
