"""Pieces go through the shuffle buffer's slots, and leave as whole batches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.errors import SampleError
from headrace._loading.order.shuffle_buffer import Move, ShuffleBuffer
from headrace._loading.samples.tables.arrays import TICKET, empty_column
from headrace._loading.samples.tables.pieces import Piece
from headrace._loading.samples.tables.texts import Texts
from headrace._loading.tables.slots import Slots

OBJECT_BYTES = 64  # A guess at what a string takes.

_STEP_BYTES = 16 << 20
_STEP_ROWS = 1 << 17

_Columns = list[NDArray[Any]]


@dataclass(frozen=True)
class Rows:
    """Whole batches in the order of delivery, or the short last one. A bad row's values mean nothing."""

    count: int
    columns: _Columns
    errors: dict[int, SampleError]


def shuffled(
    readings: Iterable[tuple[Iterable[Piece], ShuffleBuffer]],
    dtypes: list[np.dtype[Any]],
    batch_size: int,
    texts: Texts,
) -> Iterator[Rows]:
    pool = _Pool(dtypes, batch_size, texts)
    for pieces, buffer in readings:
        pool.make_slots(buffer.size)
        for piece in pieces:
            arrivals = pool.admit(piece)
            for move in buffer.moves(piece.count):
                yield from pool.make(move, arrivals)
                if move.arrives:
                    arrivals = [column[move.rows :] for column in arrivals]
            del piece, arrivals  # Or it would stay in memory while the next is awaited.
        for move in buffer.last_moves():
            yield from pool.make(move, [])
    yield pool.take(1)


class _Pool:
    """From the first bad row on, errors travel as one more column."""

    def __init__(self, dtypes: list[np.dtype[Any]], batch_size: int, texts: Texts) -> None:
        self._texts, self._ticketed = texts, [at for at, dtype in enumerate(dtypes) if dtype == TICKET]
        self._dtypes, self._width, self._batch_size = dtypes, len(dtypes), batch_size
        row_bytes = sum(OBJECT_BYTES if dtype.hasobject else dtype.itemsize for dtype in dtypes)
        self._step = min(max(_STEP_BYTES // row_bytes, 1), _STEP_ROWS)
        self._slots = Slots(dtypes, 0)
        self._out, self._filled = self._room(0), 0

    def make_slots(self, size: int) -> None:
        del self._slots  # First, so that two buffers never take memory at once.
        self._slots = Slots(self._dtypes, size)

    def admit(self, piece: Piece) -> _Columns:
        """Its columns, with a place for each bad row."""
        if not piece.errors and len(self._dtypes) == self._width:
            return piece.columns
        if len(self._dtypes) == self._width:
            self._dtypes = [*self._dtypes, np.dtype(object)]
            self._slots.add_objects(self._width)
            self._out.append(np.empty(len(self._out[0]), object))
        errors = np.empty(piece.count, object)
        if not piece.errors:
            return [*piece.columns, errors]
        bad = list(piece.errors)
        errors[bad] = list(piece.errors.values())
        good = np.delete(np.arange(piece.count), bad)
        spread = [
            np.empty(piece.count, dtype) if dtype.hasobject else np.zeros(piece.count, dtype)
            for dtype in self._dtypes[:-1]
        ]
        for column, values in zip(spread, piece.columns, strict=True):
            if len(good):
                column[good] = values
        return [*spread, errors]

    def make(self, move: Move, arrivals: _Columns) -> Iterator[Rows]:
        """Gives the batches that the move completes."""
        first = 0
        while left := move.rows - first:
            if move.due and not len(self._out[0]):
                self._out = self._room(-(-min(left, self._step) // self._batch_size) * self._batch_size)
            stop = first + min(left, len(self._out[0]) - self._filled if move.due else self._step)
            self._shift(move, slice(first, stop), arrivals)
            self._filled += stop - first if move.due else 0
            if self._filled >= self._batch_size:
                yield self.take(self._batch_size)
            first = stop

    def take(self, multiple: int) -> Rows:
        """The most of the rows that have left that are a multiple of that."""
        count = self._filled - self._filled % multiple
        columns = [column[:count] for column in self._out]
        self._out, self._filled = [column[count:] for column in self._out], self._filled - count
        errors = columns.pop().tolist() if len(columns) > self._width else []
        return Rows(count, columns, {row: error for row, error in enumerate(errors) if error is not None})

    def _shift(self, move: Move, part: slice, arrivals: _Columns) -> None:
        new = [column[part] for column in arrivals] if move.arrives else []
        room = slice(self._filled, self._filled + part.stop - part.start)
        outs = [column[room] for column in self._out] if move.due else []
        if not move.due and self._ticketed:
            self._pass(move, part, new)
        elif move.slots is not None:
            self._slots.swap(move.slots[part], new, outs)
        elif move.due:
            for out, column in zip(outs, new, strict=True):
                out[:] = column

    def _pass(self, move: Move, part: slice, new: _Columns) -> None:
        """Rows that are not delivered still have to give up their text."""
        passed = new
        if move.slots is not None:
            self._slots.swap(move.slots[part], new, passed := self._room(part.stop - part.start))
        for at in self._ticketed:
            self._texts.redeem(passed[at])

    def _room(self, rows: int) -> _Columns:
        return [empty_column(rows, dtype) for dtype in self._dtypes]
