"""Waiting until the page has caught up, so that neither it nor the server works while a trial is timed."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

USUAL_PAUSE_SECONDS = 0.5

_QUIET_SECONDS = 0.2  # For the browser to paint.
_LONGEST_WAIT, _STEP = 4.0, 0.05
_WATCHED_FOR = 1.0


class IdleWait:
    def __init__(self) -> None:
        self._working = self._watching = 0
        self._last_work = self._last_watch = 0.0

    @contextmanager
    def request(self, is_watch: bool) -> Iterator[None]:
        """A watch is a page's wait for news. The page begins its next one when it has drawn the last news."""
        self._last_work = time.monotonic()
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
        if pages := self._watching or int(began - self._last_watch < _WATCHED_FOR):
            self._last_work = began
        while (now := time.monotonic()) - began < _LONGEST_WAIT:
            if self._watching >= pages and not self._working and now - self._last_work >= _QUIET_SECONDS:
                return
            await asyncio.sleep(_STEP)
