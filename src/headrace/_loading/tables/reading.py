"""The pieces of a reading, in its order. Workers decode a few of them ahead."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from itertools import islice, starmap

import numpy as np

from headrace._loading.fetch.open_shards import OpenShards
from headrace._loading.order import Numbers, ShardRange
from headrace._loading.order.shares import Turn
from headrace._loading.runtime.threads import Task, Threads
from headrace._loading.samples.tables.pieces import Piece

Prepare = Callable[[Piece], Piece]
Read = Callable[[ShardRange], Generator[Piece, None, None]]


def in_sequence(
    ranges: Iterable[ShardRange], read: Read, prepare: Prepare, readers: Threads, depth: int
) -> Iterator[Piece]:
    """The next `depth` ranges are each one piece ahead, which bounds memory."""

    def advance(pieces: Iterator[Piece], left: int) -> tuple[Iterator[Piece], int, Task[Piece]]:
        return pieces, left, readers.start(partial(next, pieces))

    starting = starmap(
        advance, ((map(prepare, read(each)), (each.stop or 0) - each.start) for each in ranges)
    )
    ahead = deque(islice(starting, depth))
    try:
        while ahead:
            pieces, left, task = ahead.popleft()
            piece = readers.result(task)
            if left > piece.count:
                ahead.appendleft(advance(pieces, left - piece.count))
            else:
                ahead.extend(islice(starting, 1))
            yield piece
            del piece
    finally:
        for _, _, task in ahead:
            readers.cancel(task)


def in_turns(
    turns: Iterator[Turn], read: Read, prepare: Prepare, readers: Threads, depth: int
) -> Iterator[Piece]:
    """The next `depth` turns are under way, but never two of one reader."""

    def take(reader: _Rows, turn: Turn) -> list[Piece]:
        pieces, first = [], 0
        for piece in reader.take(turn.stop - turn.start):
            kept = None if turn.keep is None else np.flatnonzero(turn.keep[first : first + piece.count])
            pieces.append(prepare(piece if kept is None else _chosen(piece, kept)))
            first += piece.count
        return pieces

    shards = OpenShards(lambda rows: _Rows(read(rows), (rows.stop or 0) - rows.start))
    ahead: deque[tuple[_Rows, Task[list[Piece]]]] = deque()
    try:
        for turn in turns:
            reader, _ = shards.reader(turn)
            while len(ahead) > depth or any(reader is busy for busy, _ in ahead):
                yield from readers.result(ahead.popleft()[1])
            ahead.append((reader, readers.start(partial(take, reader, turn))))
        while ahead:
            yield from readers.result(ahead.popleft()[1])
    finally:
        for _, task in ahead:  # A worker may be in a reader, so they are left to close when they are dropped.
            readers.cancel(task)


class _Rows:
    """The `count` rows of some pieces, any number at a time."""

    def __init__(self, pieces: Generator[Piece, None, None], count: int) -> None:
        self._pieces, self._unread = pieces, count
        self._rest: Piece | None = None

    def take(self, count: int) -> Iterator[Piece]:
        while count:
            piece = self._rest or self._read()
            taken = min(count, piece.count)
            self._rest = _sliced(piece, taken, piece.count) if taken < piece.count else None
            yield _sliced(piece, 0, taken) if self._rest else piece
            count -= taken

    def close(self) -> None:
        self._pieces.close()

    def _read(self) -> Piece:
        piece = next(self._pieces)
        self._unread -= piece.count
        if not self._unread:
            self.close()  # Frees the file and its text while the rows wait for their turns.
        return piece


def _sliced(piece: Piece, start: int, stop: int) -> Piece:
    errors = {row - start: error for row, error in piece.errors.items() if start <= row < stop}
    first = start - sum(row < start for row in piece.errors)
    good = slice(first, first + stop - start - len(errors))
    return Piece(stop - start, [column[good] for column in piece.columns], errors)


def _chosen(piece: Piece, rows: Numbers) -> Piece:
    errors = (
        {at: piece.errors[row] for at, row in enumerate(rows.tolist()) if row in piece.errors}
        if piece.errors
        else {}
    )
    good = np.delete(rows, list(errors))
    good -= np.searchsorted(sorted(piece.errors), good)
    columns = [
        column[good] if isinstance(column, np.ndarray) else column.take(good) for column in piece.columns
    ]
    return Piece(len(rows), columns, errors)
