"""Reads a batch's files and finds those that the GPU may decode.

nvJPEG is not relied on to notice a scan that is cut off or damaged, so the native decoder walks each one
first. Whatever it does not vouch for takes the CPU's path, which also words the errors.
"""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.pixels.decoding import NativeDecoder
from headrace._loading.pixels.gpu.steps import Plan

_REMEMBERED = 2**22  # Samples, at 8 bytes each. Pages that are never written cost nothing.


class Jpeg(NamedTuple):
    file: NDArray[np.uint8]
    shape: tuple[int, int, int]
    """Of its pixels, as CHW."""
    plan: Plan


class Screen:
    """Remembers each sound file's fingerprint, so that later epochs need not walk its scan again."""

    def __init__(self, recipe: _native.Recipe) -> None:
        self._recipe = recipe
        self._sound = np.zeros(_REMEMBERED, np.uint64)

    def __call__(self, native: NativeDecoder, fetched: Fetched, slot: int) -> Jpeg | None:
        """That slot's file with the plan that `native` would draw for it, if the GPU may decode it."""
        entry, key = fetched.draws.index[slot] % _REMEMBERED, int(fetched.draws.key[slot])
        found = _native.sound_jpeg(fetched.files[slot], native.engine.upright, int(self._sound[entry]))
        if found is None:
            return None
        file, width, height, self._sound[entry] = found
        plan = Plan.draw(self._recipe, width, height, native.seed, native.epoch, key)
        return None if plan is None else Jpeg(file, (3, height, width), plan)


class Screening:
    """One batch, shared among helpers and the thread that needs the result.

    That thread does whatever is left and waits only for helpers at work. Waiting for a queued task could
    last for ever, since those are dropped when the interpreter exits.
    """

    def __init__(self, screen: Callable[[int], Jpeg | None], size: int, helpers: int) -> None:
        self._screen = screen
        self._slots = iter(range(size))
        self._found: list[Jpeg | None] = [None] * size
        self._at_work = [threading.Lock() for _ in range(helpers)]

    def help(self, helper: int) -> None:
        with self._at_work[helper]:
            self._work()

    def result(self) -> dict[int, Jpeg]:
        """By slot."""
        self._work()
        for lock in self._at_work:
            with lock:
                pass
        return {slot: jpeg for slot, jpeg in enumerate(self._found) if jpeg}

    def _work(self) -> None:
        for slot in self._slots:
            self._found[slot] = self._screen(slot)
