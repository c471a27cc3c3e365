"""Python threads for what the native workers cannot do."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

_Result = TypeVar("_Result")


def interrupted() -> ValueError:
    return ValueError("the loader was closed, or its process forked, during this epoch")


class Threads:
    """They start with the first task, and end on `close` or when this is collected."""

    def __init__(self, count: int, name: str) -> None:
        self._name = f"headrace-{name}"
        self._executor = ThreadPoolExecutor(count, self._name)
        self._process = os.getpid()
        self._closed = False

    @property
    def is_open(self) -> bool:
        """A forked child's copy is not, since it has no threads."""
        return not self._closed and self._process == os.getpid()

    def start(self, task: Callable[[], _Result]) -> Future[_Result]:
        if not self.is_open:
            raise interrupted()
        return self._executor.submit(task)

    def result(self, future: Future[_Result]) -> _Result:
        if not self.is_open:
            raise interrupted()
        try:
            return future.result()
        except CancelledError:
            raise interrupted() from None

    def cancel(self, future: Future[_Result]) -> None:
        if self.is_open:  # In a forked child, the future's lock may belong to a thread that is gone.
            future.cancel()

    def close(self) -> None:
        if self.is_open:
            self._closed = True
            from_within = threading.current_thread().name.startswith(self._name)
            self._executor.shutdown(wait=not from_within, cancel_futures=True)
