"""A native pool with its Pillow threads, from start to a clean end."""

import atexit
import os
import socket
import threading
import warnings
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from headrace import _machine
from headrace._arguments import byte_count
from headrace._loading import _native
from headrace._loading.order.ranks import RankFinder
from headrace._loading.pixels import rank_memory
from headrace._loading.pixels.fallback import decode
from headrace._loading.pixels.mask_files import decode_mask
from headrace._loading.runtime.fork_gate import FORK_GATE

_INDEX_SHARE_OF_MEMORY = 0.05
_LEAST_PIXEL_BYTES = 1000  # A smaller number was meant in another unit.
_LEAST_SHARED_BYTES, _MOST_SHARED_BYTES = 1 << 12, 1 << 40

# Each pool stays here until its threads have ended, so that exit can wait for one that is being closed.
_running: dict[_native.Pool, list[threading.Thread]] = {}
_seats: dict[_native.Pool, socket.socket] = {}  # Where other ranks find a pool's seek indexes.
_exiting = False


def default_index_memory() -> int:
    return int(_machine.usable_memory() * _INDEX_SHARE_OF_MEMORY)


def pixel_cache_bytes(size: float | str | None) -> int:
    count = 0 if size is None else byte_count("pixel_cache", size)
    if 0 < count < _LEAST_PIXEL_BYTES:
        raise ValueError(f'pixel_cache={size!r} is only {count} bytes; give it a unit, as in "{count}GB"')
    return count


def usable_index_cache(folder: str | os.PathLike[str] | None) -> str | None:
    """The folder's absolute path. One that cannot be made costs only speed, and so is no error."""
    if folder is None:
        return None
    if not isinstance(folder, str | os.PathLike) or folder == "":
        raise ValueError(f"index_cache must be a folder, not {folder!r}")
    path = Path(folder).expanduser().absolute()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise ValueError(f"index_cache must be a folder, and {path} is not one") from None
    except OSError as error:
        warnings.warn(
            f"index_cache {path} cannot be made ({error.strerror}); nothing is shared", stacklevel=3
        )
    return str(path)


class Engine:
    """Runs until it is closed or collected, or the interpreter exits."""

    def __init__(
        self,
        outputs: Sequence[_native.Recipe],
        upright: bool,
        workers: int,
        spare_buffers: int,
        index_bytes: int,
        index_cache: str | None,
        ragged: bool = False,
        shared_steps: int = 0,
        pixel_bytes: int = 0,
        has_ranks: bool = False,
    ) -> None:
        """If it is `ragged`, an output is a list of images in their own sizes, with a buffer each.

        Seek indexes are shared with the machine's other ranks if it `has_ranks`, or this process is one.
        """
        self.upright = upright
        """Whether images are turned as their metadata says."""
        self.pool: _native.Pool = _Pool(
            outputs, upright, workers, spare_buffers, index_bytes, ragged, shared_steps
        )
        if index_cache is not None:
            self.pool.share_indexes(os.fsencode(index_cache))
        if workers and (has_ranks or _is_a_rank()):
            _share_index_memory(self.pool, index_bytes)
        if pixel_bytes:
            self.pool.keep_pixels(pixel_bytes)
        self._process = os.getpid()
        # The threads are daemons, or Python would wait for them before it calls `_stop_all`.
        threads = _running[self.pool] = []
        weakref.finalize(self, _stop, self.pool).atexit = False
        decoders = [partial(FORK_GATE.call, partial(each, upright=upright)) for each in (decode, decode_mask)]
        for worker in range(workers):
            thread = threading.Thread(
                target=self.pool.serve_fallback,
                args=(worker, *decoders),
                name="headrace-pillow",
                daemon=True,
            )
            thread.start()
            threads.append(thread)
        _end_daemon_at_exit()

    @property
    def is_inherited(self) -> bool:
        """Whether this is a forked child's copy, which has no threads."""
        return self._process != os.getpid()

    def counters(self) -> dict[str, int]:
        return self.pool.counters()

    def close(self) -> None:
        _stop(self.pool)


class _Pool(_native.Pool):
    def collect(self, batch: _native.Batch, /) -> Any:
        result = super().collect(batch)
        if result is None:
            _end_daemon_at_exit()
        return result


def _is_a_rank() -> bool:
    with suppress(ValueError):
        return RankFinder(None, None, repeats=False)().world_size > 1
    return False


def _share_index_memory(pool: _native.Pool, index_bytes: int) -> None:
    size = min(index_bytes, _MOST_SHARED_BYTES)
    if size >= _LEAST_SHARED_BYTES and (seat := rank_memory.join("index", size, pool.share_index_memory)):
        _seats[pool] = seat


def _stop(pool: _native.Pool) -> None:
    pool.close()
    if seat := _seats.pop(pool, None):
        seat.close()
    threads = _running.get(pool, [])
    # The garbage collector may call this on one of those threads, holding a lock that the others want.
    if threading.current_thread() not in threads:
        for thread in threads:
            thread.join()
    _running.pop(pool, None)


@atexit.register
def _stop_all() -> None:
    """Python would otherwise end a Pillow thread in the middle of native code."""
    global _exiting
    _exiting = True
    for pool in _running.copy():
        _stop(pool)


def _end_daemon_at_exit() -> None:
    """Quietly, since a traceback that exit cuts short leaves stderr locked, and that aborts the process."""
    if _exiting and threading.current_thread().daemon:
        raise SystemExit
