"""One trial at a time on a host, also when several runs or several clusters use it.

Dask's `Lock` will not do: it belongs to one scheduler, and outlives a killed holder by its lease.
"""

import fcntl
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def host_lock(host: str) -> Iterator[None]:
    """Wait for the host, and hold it for the block. The kernel lets go of a killed process's lock."""
    with ExitStack() as held:
        with suppress(OSError):  # Without a /tmp to lock in, a run still takes turns with itself.
            held.callback(os.close, descriptor := _open(lock_file(host)))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def lock_file(host: str) -> Path:
    """The file that a host's runs lock. It is not in TMPDIR, which batch systems set for each job."""
    return Path(f"/tmp/headrace-host-{zlib.crc32(os.fsencode(host)):08x}.lock")


def _open(path: Path) -> int:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        return os.open(path, flags)  # With O_CREAT, Linux refuses another user's file in /tmp.
    except FileNotFoundError:
        descriptor = os.open(path, flags | os.O_CREAT, 0o644)
    with suppress(OSError):
        os.fchmod(descriptor, 0o644)  # Whatever the umask, other users' runs have to open it.
    return descriptor
