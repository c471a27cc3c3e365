"""The rows that wait in the shuffle buffer. The buffer itself holds only their places."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.errors import SampleError
from headrace._loading.order import Numbers
from headrace._loading.shuffle_buffer import Leaving, ShuffleBuffer
from headrace._loading.tables.arrays import stored
from headrace._loading.tables.pieces import Dtypes, Piece

_STEP_BYTES = 16 << 20
_STEP_ROWS = 1 << 17
_OBJECT_BYTES = 64  # A guess at what a string takes.
_NOWHERE: Numbers = np.empty(0, np.intp)


@dataclass(frozen=True)
class Rows:
    """Whole batches in the order of delivery, or the short last one. A bad row's values mean nothing."""

    count: int
    columns: list[NDArray[Any]]
    errors: dict[int, SampleError]


def shuffled(
    pieces: Iterable[Piece], buffer: ShuffleBuffer, dtypes: Dtypes, batch_size: int
) -> Iterator[Rows]:
    kinds = [stored(dtype) for dtype in dtypes.values()]
    row_bytes = sum(_OBJECT_BYTES if kind.hasobject else kind.itemsize for kind in kinds)
    step = min(max(_STEP_BYTES // row_bytes, 1), _STEP_ROWS)
    pool = _Pool(kinds, buffer.size + step + batch_size)
    most = max(step // batch_size, 1) * batch_size
    due = _NOWHERE

    def whole_batches(leaving: Leaving) -> list[Numbers]:
        nonlocal due
        pool.release(leaving.passed)
        due = np.concatenate([due, leaving.due])
        ready, due = np.split(due, [len(due) - len(due) % batch_size])
        return np.split(ready, range(most, len(ready), most))

    for piece in pieces:
        bad, stored_so_far = np.array(sorted(piece.errors), np.intp), 0
        for first in range(0, piece.count, step):
            places = good = pool.claim(min(step, piece.count - first))
            if len(rows := bad[(bad >= first) & (bad < first + step)]):
                pool.errors |= {int(places[row - first]): piece.errors[row] for row in rows.tolist()}
                good = np.delete(places, rows - first)
            arrivals = [column[stored_so_far : stored_so_far + len(good)] for column in piece.columns]
            stored_so_far += len(good)
            for leaving in whole_batches(buffer.push(places)):
                yield pool.exchange(arrivals, good, leaving)
                arrivals, good = pool.nothing, _NOWHERE
    for leaving in [*whole_batches(buffer.finish()), due]:
        yield pool.exchange(pool.nothing, _NOWHERE, leaving)


class _Pool:
    def __init__(self, dtypes: list[np.dtype[Any]], size: int) -> None:
        self._dtypes = dtypes
        self._columns = [_room(size, dtype) for dtype in dtypes]
        self._bytes = [_bytes(column) for column in self._columns]
        self._free = np.ones(size, bool)
        self.nothing = [column[:0] for column in self._columns]
        self.errors: dict[int, SampleError] = {}

    def claim(self, count: int) -> Numbers:
        """They ascend, so that filling them is one sweep, which also brings the column into the cache."""
        places = np.flatnonzero(self._free)[:count]
        self._free[: places[-1] + 1] = False
        return places

    def release(self, places: Numbers) -> dict[int, SampleError]:
        """Gives the errors among them, by their turn."""
        self._free[places] = True
        if not self.errors:
            return {}
        bad = np.flatnonzero(np.isin(places, np.fromiter(self.errors, np.intp)))
        return {turn: self.errors.pop(int(places[turn])) for turn in bad.tolist()}

    def exchange(self, arrivals: list[NDArray[Any]], places: Numbers, leaving: Numbers) -> Rows:
        """Moves the arrivals to their places, and then takes out the rows at `leaving`."""
        columns = [_room(len(leaving), dtype) for dtype in self._dtypes]
        values, objects = [], []
        for dtype, held, new, out in zip(self._dtypes, self._bytes, arrivals, columns, strict=True):
            if dtype.hasobject:
                objects.append((held, _bytes(np.require(new, requirements="W")), _bytes(out)))
            else:
                values.append((dtype.itemsize, held, _bytes(new), _bytes(out)))
        _native.exchange_rows(values, objects, places, leaving)
        return Rows(len(leaving), columns, self.release(leaving))


def _room(rows: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Arrow's allocator uses memory again. NumPy's would have the kernel clear new pages each time."""
    if dtype.hasobject or not rows:
        return np.empty(rows, dtype)
    return np.frombuffer(pa.allocate_buffer(rows * dtype.itemsize), dtype)


def _bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.frombuffer(array, np.uint8) if array.dtype.hasobject else array.reshape(-1).view(np.uint8)
