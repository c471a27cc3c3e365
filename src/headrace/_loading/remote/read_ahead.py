"""Reading remote files forwards, with a bounded number of blocks on their way at once."""

import io
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from headrace._loading.remote.long_requests import LongRequest, RequestLength
from headrace._loading.remote.server import Stop
from headrace._loading.runtime import Runtime
from headrace._loading.runtime.threads import Task, Threads

if TYPE_CHECKING:
    from headrace._loading.remote.file import RemoteFile

BLOCK_BYTES = 4 << 20
BLOCKS_AHEAD = 8


def fetchers(runtime: Runtime) -> Threads:
    return runtime.threads("fetch", BLOCKS_AHEAD)


class Sequel:
    """One long answer, from which blocks are taken. Going back costs another.

    That happens when a server stops honouring ranges while several blocks are on their way.
    """

    def __init__(self, file: "RemoteFile", stop: Stop) -> None:
        self._start = partial(file.chunks, 0, None, stop)
        self._chunks: Iterator[bytes] | None = None
        self._at, self._left = 0, b""
        self._reading = threading.Lock()

    def read(self, start: int, end: int) -> list[bytes]:
        with self._reading:
            chunks, self._chunks = self._chunks, None  # After an error it would look like the file's end.
            if chunks is None or start < self._at:
                chunks, self._at, self._left = self._start(), 0, b""
            taken = self._take(chunks, start, end)
            self._chunks = chunks
            return taken

    def _take(self, chunks: Iterator[bytes], start: int, end: int) -> list[bytes]:
        taken = []
        while self._at < end and (chunk := self._left or next(chunks, b"")):
            chunk, self._left = chunk[: end - self._at], chunk[end - self._at :]
            if wanted := chunk[max(start - self._at, 0) :]:
                taken.append(wanted)
            self._at += len(chunk)
        return taken


class _Download:
    def __init__(self, file: "RemoteFile", first_block: int, stop: Stop, forwards_only: bool) -> None:
        self.file = file
        self.tasks: deque[Task[list[bytes]]] = deque()
        self.abandoned = abandoned = threading.Event()
        self._next = first_block
        self._stop = lambda: abandoned.is_set() or stop()
        self._stream = Sequel(file, self._stop) if forwards_only else None
        self._long: LongRequest | None = None
        self.is_proven = False
        """Whether a block has come, which shows the file's size and whether the server has ranges."""

    @property
    def is_all_asked_for(self) -> bool:
        return self.file.version is not None and self._next * BLOCK_BYTES >= self.file.version.size

    def ask(self, threads: Threads, room: int, blocks_per_request: int) -> None:
        """For more blocks, until `room` are on their way. Without ranges they must come one by one."""
        while len(self.tasks) < room and not self.is_all_asked_for:
            if self.tasks and not (self.is_proven and self.file.has_ranges):
                return
            self.tasks.append(threads.start(self._next_block(blocks_per_request)))
            self._next += 1

    def _next_block(self, blocks_per_request: int) -> Callable[[], list[bytes]]:
        file = self.file
        if not (self._long and self._long.has_more):
            if not (blocks_per_request > 1 and self.is_proven and file.has_ranges and not file.is_cached):
                return partial(file.block, self._next, self._stop, self._stream)
            start = self._next * BLOCK_BYTES
            end = min(start + blocks_per_request * BLOCK_BYTES, file.size)
            self._long = LongRequest(file, start, end, self._stop)
        return self._long.next_block(BLOCK_BYTES)


class ReadAhead:
    """Gives the chunks of each file in turn. The next files start to come before the current one ends."""

    def __init__(
        self,
        files: Iterable["RemoteFile"],
        runtime: Runtime,
        first_block: int = 0,
        forwards_only: bool = True,
        stop: Stop = lambda: False,
    ) -> None:
        """Once `stop` is true, downloads that are under way end at their next chunk."""
        threads = self._threads = fetchers(runtime)
        self._unstarted = (
            _Download(f, first_block, lambda: stop() or not threads.is_open, forwards_only) for f in files
        )
        self._started: deque[_Download] = deque()
        self._has_ranges = False
        self._request_length = RequestLength(time.monotonic())

    def next_file(self) -> Generator[bytes, None, None]:
        """Close it before asking for the one after."""
        self._top_up()
        download = self._started[0]
        try:
            while download.tasks:
                chunks = self._take(download.tasks.popleft())
                download.is_proven = True
                self._has_ranges = download.file.has_ranges
                self._top_up()
                yield from chunks
        finally:
            self._abandon(self._started.popleft())

    def close(self) -> None:
        for download in self._started:
            self._abandon(download)

    def _take(self, task: Task[list[bytes]]) -> list[bytes]:
        must_wait, start = _is_pending(task), time.monotonic()
        chunks = self._threads.result(task)
        now = time.monotonic()
        pending = sum(_is_pending(later) for download in self._started for later in download.tasks)
        self._request_length.note_block_taken(now, now - start if must_wait else 0, pending)
        return chunks

    def _top_up(self) -> None:
        room, place = BLOCKS_AHEAD, 0
        while room > 0 or not place:
            if place == len(self._started):
                if (download := next(self._unstarted, None)) is None:
                    return
                self._started.append(download)
            download = self._started[place]
            download.is_proven |= self._has_ranges and download.file.version is not None
            download.ask(self._threads, max(room, 1), self._request_length.blocks)
            if not download.is_all_asked_for:  # Its other blocks come first, so keep room for them.
                room -= BLOCKS_AHEAD // 2
            room, place = room - max(len(download.tasks), 1), place + 1

    def _abandon(self, download: _Download) -> None:
        download.abandoned.set()
        while download.tasks:
            self._threads.cancel(download.tasks.pop())


def _is_pending(task: Task[list[bytes]]) -> bool:
    return task.done.locked()


class ChunkReader(io.RawIOBase):
    """Chunks as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self._left or memoryview(next(self._chunks, b""))
        taken, self._left = left[: len(buffer)], left[len(buffer) :]
        memoryview(buffer).cast("B")[: len(taken)] = taken
        return len(taken)


class SeekableReader(io.RawIOBase):
    """A seek gives up what was read ahead."""

    def __init__(self, file: "RemoteFile", runtime: Runtime) -> None:
        self._file, self._runtime = file, runtime
        self._position = 0
        self._chunks: Generator[bytes, None, None] | None = None
        self._reader = ChunkReader(iter(()))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (self._file.size if whence == io.SEEK_END else whence * self._position)
        if position != self._position:
            self._stop()
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._chunks is None:
            self._chunks = _chunks_from(self._file, self._position, self._runtime)
            self._reader = ChunkReader(self._chunks)
        try:
            count = self._reader.readinto(buffer)
        except BaseException:
            self._stop()  # Or the next read would look like the file's end.
            raise
        self._position += count
        return count

    def close(self) -> None:
        self._stop()
        super().close()

    def _stop(self) -> None:
        if self._chunks is not None:
            self._chunks.close()
        self._chunks = None


def _chunks_from(file: "RemoteFile", position: int, runtime: Runtime) -> Generator[bytes, None, None]:
    block, unwanted = divmod(position, BLOCK_BYTES)
    for chunk in ReadAhead([file], runtime, block, forwards_only=not position).next_file():
        if wanted := chunk[unwanted:]:
            yield wanted
        unwanted = max(unwanted - len(chunk), 0)
