"""Saving a run as it goes, at a cost that stays a small share of its time."""

import time
from collections.abc import Callable
from pathlib import Path

from headrace._results.file import save
from headrace._results.run import Run

_ALWAYS_SAVED_BYTES = 250_000
_SHARE_OF_TIME = 0.02


class Saver:
    """Saves a small run after every trial. A large one waits, since rewriting it each time is quadratic."""

    def __init__(
        self, run: Run | Callable[[], Run], path: Path | None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """`run` may be a function that gives what to save at that moment."""
        self._run = run
        self._path = path
        self._clock = clock
        self._due = 0.0

    def save(self) -> None:
        if self._path:
            began = self._clock()
            size = save(self._run() if callable(self._run) else self._run, self._path)
            now = self._clock()
            self._due = now + (0 if size <= _ALWAYS_SAVED_BYTES else (now - began) / _SHARE_OF_TIME)

    def save_if_due(self) -> None:
        if self._clock() >= self._due:
            self.save()
