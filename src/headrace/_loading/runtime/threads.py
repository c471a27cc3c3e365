"""Python threads for what the native workers cannot do.

Not a ThreadPoolExecutor: Ctrl-C can leave its locks held, and it takes no tasks once the main thread has
ended. A SimpleQueue and a bare lock are written in C, and no signal comes between their steps.
"""

import atexit
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

_Result = TypeVar("_Result")

_running: dict[threading.Thread, "_Shared"] = {}
_on_network: set[threading.Thread] = set()
_exiting = False

_POLL_SECONDS = 0.1
_NETWORK_GRACE_SECONDS = 1.0


def interrupted() -> BaseException:
    if _exiting and threading.current_thread().daemon:
        return SystemExit()  # Ends it without a traceback.
    return ValueError("the loader was closed, or its process forked, during this epoch")


def is_ending() -> bool:
    """Whether this is one of these threads, and has been told to end."""
    shared = _running.get(threading.current_thread())
    return shared is not None and shared.closed


@contextmanager
def on_network() -> Iterator[None]:
    """Marks work that a silent server can hold up, and that is safe to leave behind.

    Closing and exit wait only briefly for a thread that is in it. The thread ends when its call returns.
    """
    thread, is_nested = threading.current_thread(), is_on_network()
    try:
        _on_network.add(thread)
        yield
    finally:
        if not is_nested:
            _on_network.discard(thread)


def is_on_network() -> bool:
    return threading.current_thread() in _on_network


class Task(Generic[_Result]):
    def __init__(self, work: Callable[[], _Result]) -> None:
        self.work: Callable[[], _Result] | None = work
        self.value: _Result
        self.error: BaseException | None = None
        self.done = threading.Lock()
        self.done.acquire()

    def run(self, wanted: bool) -> None:
        work, self.work = self.work, None
        try:
            if work is None or not wanted:
                raise interrupted()
            self.value = work()
        except BaseException as error:
            self.error = error
        self.done.release()
        del self  # An error's traceback holds this frame, and a cycle would keep the loader alive.


class _Shared:
    """What the threads share. They must not refer to their `Threads`, or it could never be collected."""

    def __init__(self, count: int, name: str) -> None:
        self.tasks: SimpleQueue[Task[Any] | None] = SimpleQueue()
        self.process = os.getpid()
        self.closed = False
        self._grace_ends = 0.0
        self.threads = [
            threading.Thread(target=self._serve, name=f"{name}_{i}", daemon=True) for i in range(count)
        ]

    def stop(self, wait: bool) -> None:
        if self.process != os.getpid():
            return
        if not self.closed:
            self._grace_ends, self.closed = time.monotonic() + _NETWORK_GRACE_SECONDS, True
        self.tasks.put(None)
        if wait and threading.current_thread() not in self.threads:
            for thread in self.threads:
                while thread.is_alive() and (
                    thread not in _on_network or time.monotonic() < self._grace_ends
                ):
                    thread.join(_POLL_SECONDS)

    def _serve(self) -> None:
        _running[threading.current_thread()] = self
        # Even at exit each task is marked as done, since another thread may be waiting for it.
        while not (_exiting and self.tasks.empty()) and (task := self.tasks.get()) is not None:
            task.run(wanted=not (self.closed or _exiting))
            del task
        self.tasks.put(None)  # For the next thread.
        del _running[threading.current_thread()]


class Threads:
    """They end on `close`, when this is collected, and at exit."""

    def __init__(self, count: int, name: str) -> None:
        self._shared = _Shared(count, f"headrace-{name}")
        weakref.finalize(self, self._shared.stop, wait=False).atexit = False
        for thread in self._shared.threads:
            thread.start()

    @property
    def is_open(self) -> bool:
        """A forked child's copy is not, since it has no threads."""
        return not self._shared.closed and self._shared.process == os.getpid()

    def start(self, work: Callable[[], _Result]) -> Task[_Result]:
        if not self.is_open:
            raise interrupted()
        task = Task(work)
        if _exiting:
            task.run(wanted=not threading.current_thread().daemon)
        else:
            self._shared.tasks.put(task)
        return task

    def result(self, task: Task[_Result]) -> _Result:
        """Once for each task."""
        if not self.is_open:
            raise interrupted()
        while not task.done.acquire(timeout=_POLL_SECONDS):
            if self._shared.closed and not _on_network.isdisjoint(self._shared.threads):
                raise interrupted()  # The task may be, or be queued behind, one that is left behind.
        try:
            if task.error:
                raise task.error
            return task.value
        finally:
            task.error = None  # Its traceback refers to the task.

    def cancel(self, task: Task[_Result]) -> None:
        task.work = None

    def close(self, wait: bool = True) -> None:
        self._shared.stop(wait)


@atexit.register
def _stop_all() -> None:
    """Python would otherwise end a thread in the middle of a function's native code."""
    global _exiting
    _exiting = True
    for wait in (False, True):
        for shared in _running.copy().values():
            shared.stop(wait)
