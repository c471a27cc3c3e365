"""Waiting until the page has caught up, so that neither it nor the server works while a trial is timed.

A page follows the jobs by long polling, and begins its next poll only when it has drawn the last answer. So
all is idle when every page polls again, and no other request has been served for a moment.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

USUAL_PAUSE_SECONDS = 0.5

_QUIET_SECONDS = 0.2  # For the browser to paint.
_LONGEST_WAIT, _STEP = 4.0, 0.05
_LONGEST_GAP_BETWEEN_POLLS = 1.0  # After that, the page is taken to be closed.


class IdleWait:
    def __init__(self) -> None:
        self._requests = self._polls = 0
        self._last_request = self._last_poll = 0.0

    @contextmanager
    def serving_request(self) -> Iterator[None]:
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            self._last_request = time.monotonic()

    @contextmanager
    def serving_poll(self) -> Iterator[None]:
        self._polls += 1
        self._last_request = time.monotonic()
        try:
            yield
        finally:
            self._polls -= 1
            self._last_poll = time.monotonic()

    async def wait(self) -> None:
        """Returns when all is idle, or after a few seconds if it never is."""
        began, pages = time.monotonic(), self._polls
        if not pages and began - self._last_poll < _LONGEST_GAP_BETWEEN_POLLS:
            pages = 1
        if pages:
            self._last_request = began
        while (now := time.monotonic()) - began < _LONGEST_WAIT:
            if self._polls >= pages and not self._requests and now - self._last_request >= _QUIET_SECONDS:
                return
            await asyncio.sleep(_STEP)
