"""What the arrays hold. Any region can be had again on its own, so checks need no copy of the array."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from headrace._suites.storage.boxes import Region, Shape, slabs
from headrace._suites.storage.layout import Layout
from headrace._suites.storage.store import Store

Array = NDArray[Any]
Content = Callable[[Region], Array]

_PERIOD = 3_090_169  # Far from any power of two, so that the rows of a chunk do not repeat one another.
_SLAB_BYTES = 8 << 20


def content_of(layout: Layout, copied_part: str | None) -> Content:
    if copied_part is None:
        return Seeded(layout.shape, layout.dtype)
    return lambda region: np.array(np.load(Path(copied_part), mmap_mode="r")[region])


def fill(store: Store, layout: Layout, content: Content, progress: Callable[[], None]) -> None:
    for region in slabs(layout.shape, layout.write_unit, _SLAB_BYTES // layout.itemsize):
        store.write(region, content(region)).result()
        progress()


class Seeded:
    """Four bits of noise on a slow wave: it compresses a little, and is never the fill value.

    Element number n of the array, in C order, is entry n of a repeating table.
    """

    def __init__(self, shape: Shape, dtype: str) -> None:
        self._shape, self._dtype = shape, dtype
        self._table = np.empty(0)

    def __call__(self, region: Region) -> Array:
        sides = [part.stop - part.start for part in region]
        # The trailing dimensions that are whole, and the one before them, are a run in the table.
        split = max((axis for axis, side in enumerate(sides) if side != self._shape[axis]), default=0)
        run = math.prod(sides[split:])
        starts = np.zeros((), np.int64)
        for axis, part in enumerate(region[: split + 1]):
            places = np.arange(part.start, part.stop if axis < split else part.start + 1) % _PERIOD
            starts = np.add.outer(starts, places * (math.prod(self._shape[axis + 1 :]) % _PERIOD)) % _PERIOD
        if len(self._table) < _PERIOD + run:
            self._table = np.resize(self._one_period(), _PERIOD + run)
        values: Array = sliding_window_view(self._table, run)[starts.ravel()].reshape(sides)
        return values

    def _one_period(self) -> Array:
        noise: Array = np.random.default_rng(0).integers(1, 17, _PERIOD, np.uint8)
        if self._dtype == "bool":
            return noise > 8
        wave = (np.abs(np.arange(-3072, 3072)) // 32).astype(np.uint8)
        period: Array = (noise + np.resize(wave, _PERIOD)).astype(self._dtype)
        return period
