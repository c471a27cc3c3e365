"""The supervisor: a small process between the parent and the worker, which leaves no descendant alive.

It sits in a session of its own and adopts every orphan below it. The parent holds one end of a pipe, the
lifeline, and never writes to it. However the parent lets go, `kill -9` included, the supervisor sees the pipe
close.
"""

import os
import select
import signal
import time
from contextlib import suppress

from headrace._harness import linux

_CLEANING_SECONDS = 4.0  # PyTorch's cleaner begins 2 s after its last user has gone.
# `messages.Exited`, after a newline that ends any line which the worker left unfinished. It is spelt out
# because a module imported before the fork would be shared with the worker, and lower its measured memory.
_EXITED = b'\n{"kind": "Exited", "status": %d}\n'


def fork_worker(requests: int, replies: int, lifeline: int, grace: float, scratch: str) -> None:
    """Return in the worker. The calling process stays behind as its supervisor, and never returns.

    When the lifeline closes, the worker has `grace` seconds to clean up. `scratch` is removed last.
    """
    linux.adopt_orphans()
    worker = os.fork()
    if worker == 0:
        os.close(lifeline)
        os.setsid()  # A benchmark that signals its own process group must not hit the supervisor.
        linux.die_with_parent()
        return
    try:
        os.close(requests)
        status = _watch(worker, lifeline, grace)
        _kill_descendants(spare_cleaners=True)
        if status is not None:
            with suppress(OSError):
                os.write(replies, _EXITED % status)
        os.close(replies)
        _wait_for_children(_CLEANING_SECONDS)
        _kill_descendants(spare_cleaners=False)
        if scratch:
            import shutil

            os.read(lifeline, 1)  # Trials use the folder long after a `prepare` hook has returned.
            shutil.rmtree(scratch, ignore_errors=True)
    finally:
        os._exit(0)


def _watch(worker: int, lifeline: int, grace: float) -> int | None:
    """Reap children until the worker is among them, and return its status; None if time ran out."""
    wakeups, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    # Signals sent to a whole job reach the parent too, and its end is what the supervisor acts on.
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    events = select.poll()
    events.register(wakeups, select.POLLIN)
    events.register(lifeline, select.POLLIN)
    deadline = None
    while deadline is None or time.monotonic() < deadline:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == worker:
            return os.waitstatus_to_exitcode(status)
        if pid:
            continue
        for ready, _ in events.poll(deadline and max(0, deadline - time.monotonic()) * 1000):
            if ready == wakeups:
                os.read(wakeups, 4096)
            else:
                events.unregister(lifeline)
                deadline = time.monotonic() + grace
                os.kill(worker, signal.SIGTERM if grace else signal.SIGKILL)
    return None


def _kill_descendants(*, spare_cleaners: bool) -> None:
    """A generation at a time: only our own children's ids are safe from reuse, and theirs become ours."""
    while _has_children():
        children = [pid for pid in linux.all_pids() if linux.parent_of(pid) == os.getpid()]
        doomed = [pid for pid in children if not (spare_cleaners and _is_cleaner(pid))]
        if children and not doomed:
            return
        for pid in doomed:
            _kill(pid)
        for pid in doomed:
            os.waitpid(pid, 0)


def _has_children() -> bool:
    """Reaps one that has ended, too."""
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _wait_for_children(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while _has_children() and time.monotonic() < deadline:
        time.sleep(0.01)


def _is_cleaner(pid: int) -> bool:
    """Whether it is multiprocessing's or PyTorch's process that frees /dev/shm once its users are dead."""
    command = " ".join(linux.command_of(pid))
    return ".resource_tracker import main" in command or command == "torch_shm_manager"


def _kill(pid: int) -> None:
    """Also removes a batch that PyTorch has just made in /dev/shm, and was about to unlink."""
    os.kill(pid, signal.SIGSTOP)
    batches = [path for path in linux.open_files(pid) if path.startswith(f"/dev/shm/torch_{pid}_")]
    os.kill(pid, signal.SIGKILL)
    for path in batches:
        with suppress(OSError):
            os.unlink(path)  # noqa: PTH108
