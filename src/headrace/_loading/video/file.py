"""A video's bytes as a file for FFmpeg, wherever they lie: alone, inside an archive or in memory."""

import hashlib
import os
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager

from headrace._loading import _native
from headrace._loading.errors import ARCHIVE_CHANGED
from headrace._loading.fetch.locations import Location

_TAR_NUMBERS = 3  # Those that place a member. In a zip it takes more.


class VideoFile:
    """Its methods never raise, since FFmpeg calls them. After a failure it reads as if it had ended."""

    def __init__(
        self,
        read_at: Callable[[int, int], bytes],
        size: int,
        identity: Hashable,
        abandoned: Callable[[], bool],
    ) -> None:
        self.size = size
        self.identity = identity
        """Changes when the content does."""
        self.failure: OSError | None = None
        self.bytes_read = 0
        self.read_ns = 0
        self._read_at = read_at
        self._abandoned = abandoned
        self._position = 0

    def read(self, count: int) -> bytes:
        count = min(count, self.size - self._position)
        if count <= 0 or self.failure:
            return b""
        started = time.perf_counter_ns()
        try:
            if self._abandoned():
                raise InterruptedError("nobody waits for it any more")
            if not (data := self._read_at(count, self._position)):
                raise OSError("it became shorter while it was read")
        except OSError as error:
            self.failure = error.with_traceback(None)
            return b""
        self.read_ns += time.perf_counter_ns() - started
        self.bytes_read += len(data)
        self._position += len(data)
        return data

    def read_at(self, start: int, count: int) -> bytes:
        """Leaves the position where FFmpeg has it."""
        position, self._position = self._position, start
        data = self.read(count)
        self._position = position
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_CUR: self._position, os.SEEK_END: self.size}.get(whence, 0)
        if not 0 <= position < 2**63:
            return -1
        self._position = position
        return position

    def tell(self) -> int:
        return self._position

    def check(self) -> None:
        if self.failure:
            raise OSError(*self.failure.args)


@contextmanager
def opened(location: Location, abandoned: Callable[[], bool]) -> Iterator[VideoFile]:
    """A failed read is raised on leaving, in place of whatever FFmpeg made of it."""
    if not isinstance(location, bytes) and len(location[1] or ()) > _TAR_NUMBERS:
        [location], causes = _native.read_files([location])  # A zip's member has to be unpacked and checked.
        if causes:
            raise OSError(causes[0])
    with ExitStack() as stack:
        if isinstance(location, bytes):
            content = location
            file = VideoFile(
                lambda count, at: content[at : at + count],
                len(content),
                hashlib.sha256(content).digest(),
                abandoned,
            )
        else:
            # Without blocking, which a pipe in the file's place would do for ever.
            descriptor = os.open(location[0], os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            status, stamp = os.fstat(descriptor), _native.file_stamp(descriptor)
            start, size, listed_stamp = location[1] or (0, status.st_size, stamp)
            if listed_stamp != stamp:
                raise OSError(ARCHIVE_CHANGED)
            identity = status.st_dev, stamp, start, size
            file = VideoFile(
                lambda count, at: os.pread(descriptor, count, start + at), size, identity, abandoned
            )
        if not file.size:
            raise OSError("the file is empty")
        stack.callback(file.check)
        yield file
