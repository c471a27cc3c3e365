"""Takes several blocks from one request, for as long as one connection keeps ahead of the reader.

A request for each block hides a distant server's latency, but costs both sides about twice the CPU of a long
one. A long request needs no more memory: its blocks are read as there is room, and TCP holds back the rest.
"""

import threading
import time
from collections.abc import Callable, Generator
from functools import partial
from typing import TYPE_CHECKING

from headrace._loading.remote.server import Stop
from headrace._loading.runtime.threads import interrupted, on_network

if TYPE_CHECKING:
    from headrace._loading.remote.file import RemoteFile

_MOST_BLOCKS = 16
_FEW_PENDING, _MANY_PENDING = 1, 4
_START_SECONDS, _QUICK_BLOCK_SECONDS = 0.5, 0.025
_SLOW_READER_SECONDS = 1.0  # For a block. Requests then cost little, and an idle one might be dropped.
_IDLE_SECONDS = 5.0  # Well below the time after which servers give up on a client.
_POLL_SECONDS = 0.1


class RequestLength:
    """How many blocks the next request asks for. It doubles while blocks come sooner than they are needed.

    At first the reader fills its shuffle buffer, and no server keeps ahead of it. Then it also doubles for
    as long as every block comes quickly.
    """

    def __init__(self, now: float) -> None:
        self.blocks = 1
        self._last_taken, self._start_ends = now, now + _START_SECONDS

    def note_block_taken(self, now: float, waited: float, pending: int) -> None:
        """The reader `waited` that many seconds for it, and `pending` later ones are still on their way."""
        if waited > _QUICK_BLOCK_SECONDS:
            self._start_ends = now
        is_slow_reader, self._last_taken = now - self._last_taken > _SLOW_READER_SECONDS, now
        if now < self._start_ends or not (waited or is_slow_reader or pending > _FEW_PENDING):
            self.blocks = min(2 * self.blocks, _MOST_BLOCKS)
        elif waited or is_slow_reader or pending >= _MANY_PENDING:
            self.blocks = 1


class LongRequest:
    """A range of a file, whose blocks different threads read one after another."""

    def __init__(self, file: "RemoteFile", start: int, end: int, stop: Stop) -> None:
        self._file, self._next, self._end, self._stop = file, start, end, stop
        self._answer: Generator[bytes, None, None] | None = None
        self._surplus = b""
        """What the last chunk had beyond its block."""
        self._last_read = 0.0
        self._last_turn: threading.Event | None = None

    @property
    def has_more(self) -> bool:
        return self._next < self._end

    def next_block(self, size: int) -> Callable[[], list[bytes]]:
        """The work of reading it. Each must be started no later than the one after it."""
        start, self._next = self._next, min(self._next + size, self._end)
        before, self._last_turn = self._last_turn, threading.Event()
        return partial(self._in_turn, start, self._next, before, self._last_turn)

    @on_network()
    def _in_turn(
        self, start: int, end: int, before: threading.Event | None, own: threading.Event
    ) -> list[bytes]:
        try:
            while before and not before.wait(_POLL_SECONDS):
                if self._stop():
                    raise interrupted()
            return self._read(start, end)
        finally:
            own.set()

    def _read(self, start: int, end: int) -> list[bytes]:
        if self._stop():
            raise interrupted()
        answer, self._answer = self._answer, None  # After an error, the next block asks anew.
        if answer is None or time.monotonic() - self._last_read > _IDLE_SECONDS:
            answer, self._surplus = self._file.chunks(start, self._end, self._stop, in_blocks=True), b""
        chunks = []
        while start < end:
            chunk = self._surplus or next(answer)
            chunk, self._surplus = chunk[: end - start], chunk[end - start :]
            chunks.append(chunk)
            start += len(chunk)
        if end == self._end:
            next(answer, None)  # Checks the answer's end, and frees its connection.
        else:
            self._answer, self._last_read = answer, time.monotonic()
        return chunks
