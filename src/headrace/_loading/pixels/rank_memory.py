"""Memory that the ranks of one job share on a machine. It is in no folder, so it goes with the last of them.

It is an anonymous file. Each process that has it open listens on one of a row of abstract Unix sockets, and
never accepts: connecting tells a newcomer that process's user and id, and it opens the file through
`/proc/PID/fd`, which Linux allows no other user. So there is no server to wait for, and any rank may leave.

Ranks in different process or network namespaces cannot find each other, and keep their own memory.
"""

import hashlib
import os
import socket
import struct
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path

from headrace._loading import _native

# The launchers set these alike for a job's ranks. Jobs stay apart, or one would fill the other's memory.
_JOB_VARIABLES = ("MASTER_PORT", "TORCHELASTIC_RUN_ID", "SLURM_JOB_ID", "PMIX_NAMESPACE")
_SEATS = 64
_PATIENCE_SECONDS = 2.0
_ANY_UNMAPPED_USER = 65534  # What Linux calls all users from outside a container.
_CREDENTIALS = struct.Struct("iII")


def join(purpose: str, size: int, use: Callable[[int, int], None]) -> socket.socket | None:
    """Calls `use` with a descriptor, which it must duplicate to keep, and `size`. The bytes start as zeros.

    Others find the memory here for as long as the result is open. If nothing can be shared, it returns None.
    """
    if os.geteuid() == _ANY_UNMAPPED_USER:
        return None
    job = [os.geteuid(), size, *map(os.environ.get, _JOB_VARIABLES)]
    name = f"headrace-{purpose}-{hashlib.blake2b(repr(job).encode(), digest_size=8).hexdigest()}"
    with suppress(OSError, MemoryError), ExitStack() as on_failure:
        seat = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        is_seated, memory = _sit_down(seat, name, size)
        with memory or FileIO(_native.create_shared_memory(name, size), "r+") as opened:
            use(opened.fileno(), size)
        if is_seated:
            seat.listen(socket.SOMAXCONN)
        on_failure.pop_all()
        return seat
    return None


def _sit_down(seat: socket.socket, name: str, size: int) -> tuple[bool, FileIO | None]:
    """Binds the first free address, and looks for the memory at the others.

    Ranks that start at once all want the same address. The one that gets it makes the memory before it
    listens, and the others wait for that.
    """
    addresses = [f"\0{name}-{number}" for number in range(_SEATS)]
    memory = next(filter(None, (_memory_at(address, name, size, 0) for address in addresses)), None)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for address in addresses:
        with suppress(OSError):
            seat.bind(address)
            return True, memory
        memory = memory or _memory_at(address, name, size, deadline)
    return False, memory


def _memory_at(address: str, name: str, size: int, deadline: float) -> FileIO | None:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        while probe.connect_ex(address):
            if time.monotonic() > deadline:
                return None
            time.sleep(0.002)
        process, user = _peer(probe)
        if user == os.geteuid():
            links = Path(f"/proc/{process}/fd").iterdir()
            return next(filter(None, (_opened_if_ours(link, name, size) for link in links)), None)
    return None


def _peer(connection: socket.socket) -> tuple[int, int]:
    """The process that listens, and its user. Both are the kernel's word."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    process, user, _ = _CREDENTIALS.unpack(credentials)
    return process, user


def _opened_if_ours(link: Path, name: str, size: int) -> FileIO | None:
    target = Path(f"/memfd:{name} (deleted)")
    with suppress(OSError), ExitStack() as stack:
        if link.readlink() != target:
            return None
        # The number may stand for another file by now. O_PATH holds whichever it is without opening it.
        held = os.open(link, os.O_PATH)
        stack.callback(os.close, held)
        own_link, status = Path(f"/proc/self/fd/{held}"), os.fstat(held)
        if (own_link.readlink(), status.st_uid, status.st_size) == (target, os.geteuid(), size):
            return FileIO(own_link, "r+")
    return None
