"""Whether this thread is fetching a batch for `DataLoader`, which alone may leave images undecoded."""

import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import Any

from numpy.typing import NDArray

from headrace._loading.transforms.deferred.notes import Note


class Deferred:
    """Stands in for a PIL image or a tensor."""

    _notes: Sequence[Note] = ()
    """One for each image in it. There are none once it has its pixels."""
    _shape: tuple[int, ...] = ()
    """A tensor's."""

    @property
    def _is_stack(self) -> bool:
        return len(self._shape) > 3

    def _receive(self, images: NDArray[Any]) -> None:
        """Takes the notes' images, stacked, and is from then on what it stood for."""
        raise NotImplementedError

    def _remade(self) -> tuple[Any, ...]:
        """A function and its arguments, which make another of it without decoding."""
        raise NotImplementedError

    def _decode(self) -> None:
        if notes := self._notes:
            self._receive(notes[0].file.decode_now(notes))


Watch = list[weakref.ref[Deferred]]
"""Holds a weak reference, for as long as the value allows one."""


class Scope:
    """Lasts for one pass over a data set, in one process.

    Args:
        keys: Draws the keys of random steps, in place of PyTorch's global generator.
        watches: Whether `take_waiting` will be called.
    """

    def __init__(self, keys: Random | None = None, watches: bool = False) -> None:
        self.keys = keys
        self.torch_seed: int | None = None
        """What PyTorch's generator was seeded with, when this batch began."""
        self.began = 0.0
        """The time at which it began."""
        self.has_deferred = False
        self._watches: list[Watch] | None = [] if watches else None

    def add(self, value: Deferred) -> Watch:
        self.has_deferred = True
        if self._watches is None:
            return []
        self._watches.append(watch := [weakref.ref(value)])
        return watch

    def take_waiting(self) -> list[Deferred]:
        """What was made since the last call, is still in use, and has no pixels."""
        watches, self._watches = self._watches or [], []
        alive = (reference() for watch in watches for reference in watch)
        return [value for value in alive if value is not None and value._notes]

    @contextmanager
    def entered(self, torch_seed: int) -> Iterator[None]:
        outer, THREAD.scope, self.torch_seed = THREAD.scope, self, torch_seed
        self.began = time.time()
        try:
            yield
        finally:
            THREAD.scope = outer


class _Thread(threading.local):
    scope: Scope | None = None


THREAD = _Thread()
