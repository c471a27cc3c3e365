"""Waiting until the page has caught up, so that neither it nor the server works while a trial is timed."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.4  # For the page to ask, or to draw what it got.
_LONGEST_WAIT, _STEP = 4.0, 0.05
_WATCHED_FOR = 1.0


class Lull:
    def __init__(self) -> None:
        self._working = self._watching = 0
        self._last_work = self._last_watch = 0.0

    @contextmanager
    def request(self, is_watch: bool) -> Iterator[None]:
        """A watch is a request that only waits for news."""
        self._watching += is_watch
        self._working += not is_watch
        try:
            yield
        finally:
            self._watching -= is_watch
            self._working -= not is_watch
            if is_watch:
                self._last_watch = time.monotonic()
            else:
                self._last_work = time.monotonic()

    async def wait(self) -> None:
        began = time.monotonic()
        if self._watching or began - self._last_watch < _WATCHED_FOR:
            self._last_work = began
        while (now := time.monotonic()) - began < _LONGEST_WAIT:
            if not self._working and now - self._last_work >= _QUIET_SECONDS:
                return
            await asyncio.sleep(_STEP)
