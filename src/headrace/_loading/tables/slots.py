"""The rows that wait in a shuffle buffer. Neighbouring cells of a row share a cache line."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.samples.tables.arrays import TICKET, empty_column

_BAND_BYTES = 64


class Slots:
    def __init__(self, dtypes: list[np.dtype[Any]], size: int) -> None:
        self._size = size
        self._objects: dict[int, NDArray[np.uint8]] = {}
        by_width: dict[int, list[int]] = {}
        for column, dtype in enumerate(dtypes):
            if dtype.hasobject:
                self.add_objects(column)
            else:
                by_width.setdefault(dtype.itemsize, []).append(column)
        self._bands: list[tuple[int, list[int], NDArray[np.uint8]]] = []
        for width, columns in by_width.items():
            most = max(_BAND_BYTES // width, 1)
            for first in range(0, len(columns), most):
                band = columns[first : first + most]
                held = empty_column(size * width * len(band), np.dtype(np.uint8))
                if any(dtypes[at] == TICKET for at in band):
                    held.fill(0)
                self._bands.append((width, band, held))

    def add_objects(self, column: int) -> None:
        self._objects[column] = _bytes(np.empty(self._size, object))

    def swap(self, slots: NDArray[np.uint32], arrivals: list[NDArray[Any]], room: list[NDArray[Any]]) -> None:
        """Each slot in turn gives its row to `room` and takes an arrival. Either list may be empty."""
        ins, outs = list(map(_bytes, arrivals)), list(map(_bytes, room))
        bands = [
            (width, len(band), held, ins and [ins[at] for at in band], outs and [outs[at] for at in band])
            for width, band, held in self._bands
        ]
        objects = [
            (held, ins[at] if ins else None, outs[at] if outs else None) for at, held in self._objects.items()
        ]
        _native.swap_rows(bands, objects, slots)


def _bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.dtype.hasobject:
        return np.frombuffer(array if array.flags.writeable else array.copy(), np.uint8)
    return array.reshape(-1).view(np.uint8)
