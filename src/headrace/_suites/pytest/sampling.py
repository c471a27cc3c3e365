"""The timing loops of a test. They are short, since a verdict comes from many trials and not from one.

A trial warms up for 5 ms and takes samples of about 1 ms for 20 ms. A slow function gets three samples, or as
many as begin within 0.3 s.
"""

import gc
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import repeat
from time import perf_counter
from typing import TypeVar

import headrace as hr

_Result = TypeVar("_Result")

_WARMUP_SECONDS = 0.005
_WINDOW_SECONDS = 0.02
_QUICK_WINDOW_SECONDS = 0.01
_SAMPLE_SECONDS = 0.001  # Shorter than a time slice, so that another process spoils few samples.
_MAX_GROWTH = 10
_FEWEST_SAMPLES = 3  # For a median, unless they take longer than `_SLOW_SECONDS`.
_SLOW_SECONDS = 0.3


class Sampler:
    """Times calls by the test's own timer, if it has one. The wall clock decides for how long."""

    def __init__(self, state: hr.State, timer: Callable[[], float] | None, disable_gc: bool) -> None:
        self._state = state
        self._timer = timer or perf_counter
        self._disable_gc = disable_gc

    def warm_up(self, call: Callable[[], _Result]) -> tuple[_Result, int]:
        """Gives the first call's result, and how many calls fill a sample."""
        began, loops = perf_counter(), 1
        result = call()
        while perf_counter() - began < _WARMUP_SECONDS:
            _, loops = self._sample(call, loops)
        return result, loops

    def window(self, call: Callable[[], object], loops: int) -> Iterator[float]:
        """The seconds per call of each sample."""
        began, taken = perf_counter(), 0
        window = _QUICK_WINDOW_SECONDS if self._state.quick else _WINDOW_SECONDS
        while not taken or perf_counter() - began < (window if taken >= _FEWEST_SAMPLES else _SLOW_SECONDS):
            seconds, fitting = self._sample(call, loops)
            if taken or fitting <= 2 * loops:  # A slow first call may have left no time to calibrate.
                taken += 1
                yield seconds
            loops = fitting

    def exactly(self, call: Callable[[], _Result], calls: int) -> tuple[_Result, float]:
        """Gives the last call's result, and the seconds per call."""
        turns, timer = repeat(None, calls - 1), self._timer
        with self._collecting():
            start = timer()
            for _ in turns:
                call()
            result = call()
            elapsed = timer() - start
        self._state.progress()
        return result, elapsed / calls

    def _sample(self, call: Callable[[], object], loops: int) -> tuple[float, int]:
        """The seconds per call, freeing its result included, and how many calls would fill a sample."""
        turns, timer, began = repeat(None, loops), self._timer, perf_counter()
        with self._collecting():
            start = timer()
            for _ in turns:
                call()
            elapsed = timer() - start
        growth = min(_SAMPLE_SECONDS / (perf_counter() - began), _MAX_GROWTH)
        self._state.progress()
        return elapsed / loops, math.ceil(loops * growth)

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        """Pauses the garbage collector, if the test asks for that."""
        if pauses := self._disable_gc and gc.isenabled():
            gc.disable()
        try:
            yield
        finally:
            if pauses:
                gc.enable()
