"""One writer for each result file.

A run holds a lock on a hidden file beside its result, since the result itself is replaced at every save. The
kernel ends the lock with the process, so one that `kill -9` leaves behind holds nobody up.
"""

import errno
import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from headrace._results.errors import InputError

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_ATTEMPTS, _SECONDS_BETWEEN_ATTEMPTS = 5, 0.05


@contextmanager
def claimed(path: Path | None) -> Iterator[None]:
    """Keep other runs from writing `path`. Raises InputError if one is doing so."""
    if path is None:
        yield
        return
    lock = _lock_of(path)
    new_folders = list(takewhile(lambda folder: not os.path.lexists(folder), lock.parents))
    try:
        descriptor = _acquire(lock)
    except BlockingIOError:
        raise InputError(
            f"{path}: another run is writing it; wait for that, or give -o another name"
        ) from None
    except OSError as error:
        raise InputError(
            f"{path}: cannot save the run: {error.strerror}; choose another place with -o"
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            lock.unlink()
            for folder in new_folders:  # They are empty if the run was refused before its first save.
                folder.rmdir()
        os.close(descriptor)


def is_claimed(path: Path) -> bool:
    """Whether a live process is writing `path`."""
    try:
        with _lock_of(path).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _lock_of(path: Path) -> Path:
    """The lock's file, which is the same for every spelling of the path and for links to it."""
    final = Path(os.path.realpath(path))
    return final.parent / f".headrace-{hashlib.sha256(os.fsencode(final.name)).hexdigest()[:16]}.lock"


def _acquire(lock: Path) -> int:
    """Opens and locks the file, and returns its descriptor.

    The last holder removes the lock's file, and perhaps its folder, so it is tried until it is ours.
    """
    while True:
        lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except FileNotFoundError:
            if lock.parent.exists():
                raise
            continue
        try:
            _lock_exclusively(descriptor)
        except OSError as error:
            if error.errno not in _NO_LOCKS:  # Some clusters mount their disks without locks.
                os.close(descriptor)
                raise
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), lock.stat()):
                return descriptor
        os.close(descriptor)


def _lock_exclusively(descriptor: int) -> None:
    """Takes the lock, with a few tries.

    Raises BlockingIOError if the lock stays taken. `is_claimed` takes it too, but only for an instant.
    """
    for _ in range(_ATTEMPTS - 1):
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(_SECONDS_BETWEEN_ATTEMPTS)
    return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
