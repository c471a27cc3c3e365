"""Timing a training loop and its two halves, without being fooled by a prefetch queue."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

_WARMUP_STEPS = 3
_LEAST_BATCHES = 16
_MOST_BATCHES = 200_000  # Bounds the record of a loop that takes no time.
_LEAST_BURSTS, _MOST_DOUBLINGS = 5, 2
_CACHED_BATCHES = 4
_LEAST_TIMED = 2

Step = Callable[[Any], object]
Sync = Callable[[], object] | None
Clock = Callable[[], float]


class Lap(NamedTuple):
    """Seconds for one batch, or the mean of several."""

    wait: float
    """In getting the batch."""
    restart: float
    """The part of `wait` that began a new epoch."""
    step: float

    @property
    def total(self) -> float:
        return self.wait + self.step


@dataclass(frozen=True)
class Loops:
    """Seconds per batch of the real loop, of the loader alone and of the step alone."""

    real: Lap
    loader: float | None
    """None if an iterator had no batches left for it."""
    step: float
    batches: int
    """In the real loop."""
    steps: int
    """Every call of the step."""


class _Feed:
    """Yields epoch after epoch until one is empty, as the second pass over an iterator is."""

    def __init__(self, batches: Iterable[Any]) -> None:
        self._batches, self._epoch = batches, iter(batches)
        self.restarted = False

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        self.restarted = False
        try:
            return next(self._epoch)
        except StopIteration:
            self._epoch, self.restarted = iter(self._batches), True
            return next(self._epoch)

    def release(self) -> None:
        """Ends a loader's epoch, and with it the work of its threads. The caller's own iterator lives on."""
        self._epoch = iter(())


def time_loops(batches: Iterable[Any], step: Step, sync: Sync, seconds: float, clock: Clock) -> Loops:
    feed, cached, steps = _Feed(batches), list[Any](), 0

    def counted_step(batch: Any) -> None:
        nonlocal steps
        steps += 1
        if len(cached) < _CACHED_BATCHES:
            cached.append(batch)
        step(batch)

    for _, batch in zip(range(_WARMUP_STEPS), feed, strict=False):
        counted_step(batch)
    laps = _laps(feed, counted_step, sync, 0, clock)  # In case an iterator ends before its turn comes.
    if len(laps) < _LEAST_TIMED:
        raise ValueError(
            f"batches ended after {steps}, and at least {_WARMUP_STEPS + _LEAST_TIMED} are needed; "
            "pass the loader itself, which can start again, and not an iterator over it"
        )
    # Batches that piled up earlier come at once, so only the later half of the time counts.
    alone = _later_half(_laps(feed, lambda _: None, None, seconds, clock))
    loader = _mean(alone).total if len(alone) >= _LEAST_TIMED else None
    # Only now is the queue empty, so that the loop cannot live off it.
    laps = max(
        _laps(feed, counted_step, sync, seconds, clock),
        laps,
        key=lambda run: min(len(run), _LEAST_BATCHES - 1),
    )
    feed.release()
    # A loader that cannot be stopped may fill its queue meanwhile, so here too the later half counts.
    on_cached = _later_half(_laps(cycle(cached), counted_step, sync, seconds, clock))
    return Loops(_mean(laps), loader, _mean(on_cached).total, len(laps), steps)


def _laps(feed: Iterator[Any], step: Step, sync: Sync, seconds: float, clock: Clock) -> list[Lap]:
    """Time the loop for about `seconds`. It seldom calls `sync`, since in training loading overlaps a GPU."""
    laps: list[Lap] = []
    drains: list[float] = []

    def drain() -> float:
        start = clock()
        if sync:
            sync()
            drains.append(clock() - start)
        return clock()

    began = last = drain()
    drains.clear()
    extensions = _MOST_DOUBLINGS
    for batch in feed:
        arrived = clock()
        step(batch)
        wait, last = arrived - last, clock()
        laps.append(Lap(wait, wait if isinstance(feed, _Feed) and feed.restarted else 0.0, last - arrived))
        if len(laps) >= _LEAST_BATCHES and len(laps).bit_count() == 1:
            last = drain()  # Or hours of work could be queued in the time allowed.
        if len(laps) >= _LEAST_BATCHES and last - began >= seconds:
            # Batches that come in bursts get longer, so that several whole bursts are seen.
            if not extensions or not 0 < len(_stalls(laps[1:])) < _LEAST_BURSTS:
                break
            seconds, extensions = 2 * (last - began), extensions - 1
        if len(laps) >= _MOST_BATCHES:
            break
    if not sync or not laps:
        return laps[1:] if len(laps) >= _LEAST_BATCHES else laps  # No step hid the first batch's loading.
    elapsed, waited = drain() - began, sum(lap.wait for lap in laps)
    # Each drain kept one batch from loading meanwhile. Which step queued what is unknown, so all share alike.
    lost = sum(min(time, waited / len(laps)) for time in drains)
    return [lap._replace(step=max(elapsed - lost - waited, 0) / len(laps)) for lap in laps]


def _later_half(laps: list[Lap]) -> list[Lap]:
    left = sum(lap.total for lap in laps) / 2
    for index, lap in enumerate(laps):
        if left <= 0:
            return laps[index:]
        left -= lap.total
    return laps


def _stalls(laps: list[Lap]) -> list[int]:
    """The laps whose wait stands out, and matters."""
    least = max(1.5 * sum(lap.wait for lap in laps), 0.1 * sum(lap.total for lap in laps)) / len(laps)
    return [index for index, lap in enumerate(laps) if lap.wait > least]


def _mean(laps: list[Lap]) -> Lap:
    """The mean lap, over whole cycles: workers deliver in bursts, and a part of one would skew it."""
    stalls = _stalls(laps)
    if stalls and stalls[-1] - stalls[0] >= len(laps) / 3:
        laps = laps[stalls[0] + 1 : stalls[-1] + 1]
    return Lap(*(sum(column) / len(laps) for column in zip(*laps, strict=True)))
