"""Whole copies of the files that are read at random from a server without range requests."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterable
from typing import IO

from headrace._loading.remote.failures import RemoteError


class Spool:
    """One temporary file with the copies end to end, so that they cost one descriptor in all."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._starts: dict[object, int] = {}
        self._copying = threading.Lock()

    def __contains__(self, key: object) -> bool:
        return key in self._starts

    def read(self, key: object, content: Callable[[], Iterable[bytes]], start: int, stop: int) -> bytes:
        """That range of the copy under `key`, which is made from `content` on the first call."""
        try:
            with self._copying:
                file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (It ends with us.)
                if key not in self._starts:
                    at = file.seek(0, os.SEEK_END)
                    file.writelines(content())
                    file.flush()
                    self._starts[key] = at
            return os.pread(file.fileno(), stop - start, self._starts[key] + start)
        except RemoteError:
            raise
        except OSError as error:  # A full disk must not look like a damaged file.
            problem = f"a file from a server without range requests cannot be copied ({error.strerror})"
            raise RemoteError(f"{problem}; check TMPDIR") from error
