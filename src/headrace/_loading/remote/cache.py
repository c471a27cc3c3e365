"""Blocks of remote files on disk, under a size limit that all processes which use the folder share.

A block is written under a lock, to a temporary name first, and ends in its checksum: a kill or a power cut
leaves nothing that could be mistaken for data. Room is made only by deleting blocks that nobody has used
since this cache was opened. Each epoch reads everything once, so swapping blocks in use would gain nothing.
"""

import fcntl
import os
import re
import secrets
import time
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_BLOCK_NAME = re.compile(r"[0-9a-f]{64}\.block")
_UNFINISHED, _LEDGER = "unfinished.block", "blocks.size"
_CHECKSUM_BYTES, _LEDGER_BYTES = 4, 8


class Cache:
    def __init__(self, folder: Path, limit: int) -> None:
        self.session = secrets.token_hex(8)
        self._folder, self._limit = folder, limit
        self._opened = time.time_ns()
        self._has_warned = False
        self._idle: list[Path] = []
        """Blocks from before, with the longest unused last."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except FileExistsError:
            raise ValueError(f"cache_dir must be a folder, and {folder} is not one") from None
        except OSError as error:
            self._warn(error)
        try:
            with self._ledger() as ledger:
                (folder / _UNFINISHED).unlink(missing_ok=True)
                blocks = [
                    (path.stat(), path) for path in folder.iterdir() if _BLOCK_NAME.fullmatch(path.name)
                ]
                self._idle = [path for _, path in sorted(blocks, key=lambda block: -block[0].st_mtime_ns)]
                _note(ledger, self._make_room(sum(status.st_size for status, _ in blocks), 0))
        except OSError as error:
            self._warn(error)

    def get(self, key: str) -> bytes | None:
        path = self._folder / f"{key}.block"
        try:
            with path.open("rb") as file:
                content = file.read(max(os.fstat(file.fileno()).st_size - _CHECKSUM_BYTES, 0))
                if not content or file.read() != _checksum([content]):
                    return None
        except OSError:
            return None
        with suppress(OSError):  # A cache that is read-only still serves.
            _touch(path)
        return content

    def put(self, key: str, chunks: list[bytes]) -> None:
        """Does nothing if there is no room."""
        path, unfinished = self._folder / f"{key}.block", self._folder / _UNFINISHED
        size = sum(map(len, chunks)) + _CHECKSUM_BYTES
        try:
            with self._ledger() as ledger:
                used = int.from_bytes(os.pread(ledger, _LEDGER_BYTES, 0))
                used = self._make_room(used - _remove(path), size)
                fits = used + size <= self._limit
                _note(ledger, used + size * fits)  # First, so that a kill can only make it too high.
                if fits:
                    try:
                        with unfinished.open("wb") as file:
                            file.writelines([*chunks, _checksum(chunks)])
                        _touch(unfinished)
                        unfinished.replace(path)
                    finally:
                        unfinished.unlink(missing_ok=True)
        except OSError as error:
            self._warn(error)

    def _make_room(self, used: int, wanted: int) -> int:
        while self._idle and used + wanted > self._limit:
            with suppress(FileNotFoundError):
                if (path := self._idle.pop()).stat().st_mtime_ns < self._opened:
                    used -= _remove(path)
        return max(used, 0)

    @contextmanager
    def _ledger(self) -> Iterator[int]:
        """The file that holds the bytes in use, locked."""
        ledger = os.open(self._folder / _LEDGER, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(ledger, fcntl.LOCK_EX)
            yield ledger
        finally:
            with suppress(OSError):
                fcntl.flock(ledger, fcntl.LOCK_UN)  # Closing would not do, if the process has forked.
            os.close(ledger)

    def _warn(self, error: OSError) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(f"cache_dir {self._folder} cannot be written ({error.strerror})", stacklevel=1)


def _note(ledger: int, used: int) -> None:
    os.pwrite(ledger, used.to_bytes(_LEDGER_BYTES), 0)


def _touch(path: Path) -> None:
    """By the clock that `_opened` was read from; the file system's runs a little behind."""
    os.utime(path, ns=(time.time_ns(),) * 2)


def _remove(path: Path) -> int:
    try:
        size = path.stat().st_size
        path.unlink()
    except FileNotFoundError:
        return 0
    return size


def _checksum(chunks: list[bytes]) -> bytes:
    value = 0
    for chunk in chunks:
        value = zlib.crc32(chunk, value)
    return value.to_bytes(_CHECKSUM_BYTES)
