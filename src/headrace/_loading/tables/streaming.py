"""From a share to batches: workers decode, one thread shuffles, and the consumer makes the strings."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from headrace._loading.errors import SampleError
from headrace._loading.order.shares import BufferedShare, Reading
from headrace._loading.runtime import Runtime
from headrace._loading.runtime.threads import interrupted
from headrace._loading.samples.tables.arrays import TICKET, stored
from headrace._loading.samples.tables.columns import TEXT
from headrace._loading.samples.tables.pieces import Piece
from headrace._loading.samples.tables.texts import Texts
from headrace._loading.tables.dataset import Dataset
from headrace._loading.tables.pool import Rows, shuffled
from headrace._loading.tables.reading import in_sequence, in_turns

_STEPS_AHEAD = 2


class LoadedRows:
    __slots__ = ("_columns", "_errors", "_size")

    def __init__(self, size: int, columns: dict[str, Any], errors: dict[int, SampleError]) -> None:
        self._size, self._columns, self._errors = size, columns, errors

    def __len__(self) -> int:
        return self._size

    def errors(self) -> dict[int, SampleError]:
        return self._errors

    def batch(self, slots: list[int] | None) -> dict[str, Any]:
        return self._columns if slots is None else {name: v[slots] for name, v in self._columns.items()}


def load(
    data: Dataset, share: BufferedShare, batch_size: int, runtime: Runtime, workers: int, *, parquet: bool
) -> Generator[LoadedRows, None, None]:
    readers, shuffler = runtime.threads("table", workers), runtime.threads("shuffle", 1)
    abandoned = threading.Event()
    texts, names = Texts(), list(data.dtypes)
    ticketed = [name for name in names if parquet and data.dtypes[name] == TEXT]
    dtypes = [TICKET if name in ticketed else stored(dtype) for name, dtype in data.dtypes.items()]

    def with_tickets(piece: Piece) -> Piece:
        pairs = zip(piece.columns, dtypes, strict=True)
        return replace(piece, columns=[texts.tickets(v) if dtype == TICKET else v for v, dtype in pairs])

    def while_wanted(piece: Piece) -> Piece:
        if abandoned.is_set():
            raise interrupted()
        return piece

    def pieces_of(reading: Reading) -> Iterator[Piece]:
        if reading.turns is None:
            return in_sequence(reading.ranges, data.pieces, with_tickets, readers, workers)
        return in_turns(reading.turns, partial(data.pieces, sparing=True), with_tickets, readers, workers)

    readings = ((map(while_wanted, pieces_of(each)), each.buffer) for each in share.readings)
    steps = (rows for rows in shuffled(readings, dtypes, batch_size, texts) if rows.count)
    next_rows: Callable[[], Rows | None] = partial(next, steps, None)
    ahead = deque(shuffler.start(next_rows) for _ in range(_STEPS_AHEAD))
    try:
        while rows := shuffler.result(ahead.popleft()):
            ahead.append(shuffler.start(next_rows))
            errors: dict[int, dict[int, SampleError]] = {}
            for row, error in rows.errors.items():
                errors.setdefault(row - row % batch_size, {})[row % batch_size] = error
            size = min(batch_size, rows.count)
            stacks = [column.reshape(-1, size, *column.shape[1:]) for column in rows.columns]
            for first, arrays in zip(count(0, size), zip(*stacks, strict=True)):
                batch = dict(zip(names, arrays, strict=True))
                for name in ticketed:
                    batch[name] = texts.redeem(batch[name])
                yield LoadedRows(size, batch, errors.get(first, {}))
    finally:
        abandoned.set()
        for task in ahead:
            shuffler.cancel(task)
