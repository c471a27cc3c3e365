"""The timing loops: warm-up, calibration and sampling. Each returns seconds per call or per item."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Protocol

_UNROLLED = 10
_MAX_GROWTH = 10  # One lucky reading must not make the next sample enormous.
_QUEUES_PER_WINDOW = 10


class Observer(Protocol):
    """Whoever watches a trial from outside. None of these is called inside a sample of `calls`."""

    def progress(self) -> None: ...
    def log(self, text: str) -> None: ...
    def open_window(self) -> None: ...
    def close_window(self) -> None: ...


@dataclass(frozen=True)
class Budget:
    """Seconds to spend warming up, on each sample, and on all samples."""

    warmup: float
    sample: float
    total: float


@dataclass(frozen=True)
class Timer:
    observer: Observer
    clock: Callable[[], float]

    def calls(
        self,
        fn: Callable[[], object],
        budget: Budget,
        *,
        sync: Callable[[], object] | None = None,
        iterations: int | None = None,
        warmup: bool = True,
    ) -> list[float]:
        """Time `fn` in loops long enough to dwarf the clock's cost."""
        loops, spent = 1, 0.0
        while warmup and spent < budget.warmup:
            elapsed = self._loop(fn, loops, sync)
            spent += elapsed
            loops = _calibrated(loops, elapsed, budget)
            if iterations is not None:
                break
        self.observer.open_window()
        samples: list[float] = []
        if iterations is not None:
            samples = [self._loop(fn, 1, sync) for _ in range(iterations)]
        spent = 0.0
        # A median wants three samples, but slow calls are steady enough not to be worth the wait.
        while iterations is None and spent < budget.total * (1 if len(samples) >= 3 else 3):
            elapsed = self._loop(fn, loops, sync)
            # A slow first call can use up the warm-up and leave the loop uncalibrated.
            if samples or elapsed >= budget.sample / 2:
                samples.append(elapsed / loops)
                spent += elapsed
            loops = _calibrated(loops, elapsed, budget)
        self.observer.close_window()
        return samples

    def stream(
        self,
        batches: Iterator[Any],
        count: Callable[[Any], float],
        budget: Budget,
        period: int,
        prefetch: int,
    ) -> tuple[list[float], bool]:
        """Time back-to-back windows. Also says whether the stream outlasted its warm-up."""
        for _ in batches:  # Starting up is no part of the steady state, however long it takes.
            break
        else:
            raise ValueError("the stream is empty")
        # Opened now in case the warm-up is all there is, and again when it turns out not to be.
        self.observer.open_window()
        began = self.clock()
        items, now, more = self._window(batches, count, began, budget.warmup, prefetch + 1, period, taken=1)
        fallback = [(now - began) / items] if items else []
        samples: list[float] = []
        if more:
            # The clock keeps running: a pause here would let a prefetch queue fill for free.
            self.observer.open_window()
        began = now
        while more and now - began < budget.total:
            start = now
            least = prefetch * _QUEUES_PER_WINDOW
            items, now, more = self._window(batches, count, start, budget.sample, least, period)
            if items and (more or not samples):
                samples.append((now - start) / items)
        if not samples and not fallback:
            raise ValueError("the stream has no items after its first batch; time it with state.one_pass")
        self.observer.close_window()
        return samples or fallback, bool(samples)

    def given(self, seconds: Iterable[float]) -> list[float]:
        """Take samples that are timed elsewhere. If they are made on demand, the window covers that."""
        self.observer.open_window()
        samples = []
        for sample in seconds:
            if not 0 < sample < math.inf:
                raise ValueError(f"a sample is {sample}, but must be a positive number of seconds")
            samples.append(float(sample))
            self.observer.progress()
        if not samples:
            raise ValueError("there is no sample to record")
        self.observer.close_window()
        return samples

    def passes(self, passes: Iterable[Iterable[Any]], count: Callable[[Any], float]) -> list[float]:
        """Time each pass from `iter(batches)` to its end, and nothing between two of them."""
        samples: list[float] = []
        for batches in passes:
            if not samples:
                self.observer.open_window()
            samples.append(self._pass(batches, count))
        if not samples:
            raise ValueError("there is no pass to time")
        self.observer.close_window()
        return samples

    def _pass(self, batches: Iterable[Any], count: Callable[[Any], float]) -> float:
        items, progress, start = 0.0, self.observer.progress, self.clock()
        for batch in batches:
            items += count(batch)
            progress()
        elapsed = self.clock() - start
        if not items:
            raise ValueError("the stream is empty")
        return elapsed / items

    def _window(
        self,
        batches: Iterator[Any],
        count: Callable[[Any], float],
        start: float,
        seconds: float,
        least: int,
        period: int,
        taken: int = 0,
    ) -> tuple[float, float, bool]:
        """Consume one window: its items, when its last batch came, and whether the stream goes on."""
        items, now, clock, progress = 0.0, start, self.clock, self.observer.progress
        for batch in batches:
            items += count(batch)
            taken += 1
            now = clock()
            progress()
            if now - start >= seconds and taken >= least and taken % period == 0:
                return items, now, True
        return items, now, False

    def _loop(self, fn: Callable[[], object], loops: int, sync: Callable[[], object] | None) -> float:
        # An iteration of a Python loop costs about 10 ns, a tenth of a fast call; unrolled, it is 1%.
        blocks, singles = (repeat(None, n) for n in divmod(loops, _UNROLLED))
        if sync:
            sync()
        start = self.clock()
        for _ in blocks:
            fn(); fn(); fn(); fn(); fn(); fn(); fn(); fn(); fn(); fn()  # noqa: E702  # fmt: skip
        for _ in singles:
            fn()
        if sync:
            sync()
        elapsed = self.clock() - start
        self.observer.progress()
        return elapsed


def _calibrated(loops: int, elapsed: float, budget: Budget) -> int:
    """How many calls fill a sample, given that `loops` of them took `elapsed`."""
    growth = min(budget.sample / elapsed, _MAX_GROWTH) if elapsed > 0 else _MAX_GROWTH
    return math.ceil(loops * growth)
