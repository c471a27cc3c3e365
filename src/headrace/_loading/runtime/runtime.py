"""All the threads of one loader. They start with its first epoch, and again in a forked child."""

import threading
from collections.abc import Callable
from typing import Protocol, TypeVar, cast

from headrace._loading.runtime.threads import Threads


class Engine(Protocol):
    """Native workers."""

    @property
    def is_inherited(self) -> bool:
        """Whether this is a forked child's copy, which has no threads."""

    def counters(self) -> dict[str, int]: ...

    def close(self) -> None: ...


_Engine = TypeVar("_Engine", bound=Engine)


class Runtime:
    def __init__(self) -> None:
        self._engine: Engine | None = None
        self._threads: dict[str, Threads] = {}
        self._starting = threading.Lock()
        self._closed = False

    @property
    def is_closed(self) -> bool:
        return self._closed

    def check_open(self) -> None:
        if self._closed:
            raise ValueError("the loader is closed")

    def engine(self, start: Callable[[], _Engine]) -> _Engine:
        with self._starting:
            self.check_open()
            if self._engine is None or self._engine.is_inherited:
                self._engine = start()
            return cast(_Engine, self._engine)

    def threads(self, name: str, count: int) -> Threads:
        with self._starting:
            self.check_open()
            if name not in self._threads or not self._threads[name].is_open:
                self._threads[name] = Threads(count, name)
            return self._threads[name]

    def counters(self) -> dict[str, int]:
        return self._engine.counters() if self._engine else {}

    def close(self) -> None:
        self._closed = True
        if self._engine:
            self._engine.close()  # First, since Python threads may be waiting for its workers.
        for threads in list(self._threads.values()):
            threads.close(wait=False)  # All at once, since one may be waiting for another.
        for threads in list(self._threads.values()):
            threads.close()
