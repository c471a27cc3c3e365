"""The rate at which a DataLoader feeds epoch after epoch, from a short look at it.

Starting workers decides the rate of a short epoch, and is nothing in a long one. So a short epoch is timed
whole, and a long one is extrapolated from its start and its steady rate.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_LEAST_TURNS = 2


class _Pass(NamedTuple):
    batches: int
    seconds: float
    is_whole: bool
    """Whether it reached the epoch's end. If not, the figures are extrapolated."""


def worth_in_batches(
    loader: Any,
    workers: int,
    seconds: float,
    progress: Callable[[], None],
    clock: Callable[[], float] = time.perf_counter,
) -> Iterator[float]:
    """Yields one number: the batches that the loader gives, in the long run, in the time that this took."""
    began, turn = clock(), max(workers, 1)
    persists = bool(loader.persistent_workers)
    passes = [_one_pass(loader, turn, seconds, not persists, progress, clock)]
    if passes[0].is_whole and persists:  # It had the start of the workers, which training pays for once.
        passes = [_one_pass(loader, turn, seconds, True, progress, clock)]
    while passes[-1].is_whole and sum(each.seconds for each in passes) < seconds:
        passes.append(_one_pass(loader, turn, seconds, True, progress, clock))
    rate = sum(each.batches for each in passes) / sum(each.seconds for each in passes)
    yield rate * (clock() - began)


def _one_pass(
    loader: Any,
    turn: int,
    seconds: float,
    counts_start: bool,
    progress: Callable[[], None],
    clock: Callable[[], float],
) -> _Pass:
    """Time an epoch, or about `seconds` of it.

    Workers deliver in bursts, so it stops only after whole turns, of one batch from each.
    """
    began = started = clock()
    taken, length = 0, _length(loader)
    for taken, _ in enumerate(loader, start=1):
        progress()
        if taken == turn:
            started = clock()
        elif taken % turn == 0 and taken > _LEAST_TURNS * turn and (steady := clock() - started) >= seconds:
            if counts_start and length and length >= taken:
                return _Pass(length, started - began + steady * (length - turn) / (taken - turn), False)
            return _Pass(taken - turn, steady, False)
    if not taken:
        raise ValueError("the loader gives no batches")
    return _Pass(taken, clock() - began, True)


def _length(loader: Any) -> int | None:
    try:
        return len(loader)
    except (TypeError, NotImplementedError):
        return None
