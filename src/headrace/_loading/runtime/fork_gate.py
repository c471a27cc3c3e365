"""Keeps a fork from catching a background thread inside Pillow.

Pillow imports its plug-ins as it meets their formats. A child that was forked during such an import
inherits the module's lock without the thread that would release it, and hangs on its own first image.
"""

import logging  # noqa: F401 (Pillow imports it, and it must not add its own fork hooks in mid-fork.)
import os
import threading
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


class ForkGate:
    """Any number of calls run at once. A fork waits for those under way, and holds back new ones."""

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(before=self._close, after_in_parent=self._open, after_in_child=self._reset)

    def call(self, function: Callable[..., _Result], *arguments: object) -> _Result:
        with self._changed:
            self._changed.wait_for(lambda: not self._forks)
            self._inside.add(threading.get_ident())
        try:
            return function(*arguments)
        finally:
            with self._changed:
                self._inside.remove(threading.get_ident())
                self._changed.notify_all()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._inside: set[int] = set()
        self._forks = 0

    def _close(self) -> None:
        with self._changed:
            self._forks += 1
            self._changed.wait_for(lambda: self._inside <= {threading.get_ident()})

    def _open(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()


FORK_GATE = ForkGate()
