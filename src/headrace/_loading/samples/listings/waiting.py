"""Many calls to a file system: one by one while it answers at once, and together while it makes them wait."""

import resource
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from headrace._loading.runtime.threads import on_network
from headrace._loading.samples.listings.ahead import map_ahead

CALLS_AT_ONCE = 32
_LONGEST_RUN = 64  # Of calls between two looks at the clock.
_FIRST_ROUND = 512  # Calls on threads, before it is tried without them again.
_THREAD_SECONDS = 100e-6  # What it costs to hand a call to a Python thread, with a margin.

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class WaitMeter:
    """For the thread that makes it."""

    def __init__(self) -> None:
        self._sleeps, self._cpu_time, self._time = _sleeps(), time.thread_time(), time.perf_counter()

    def calls_waited(self, count: int) -> bool:
        """Whether that many calls have slept for long enough since then to be worth threads."""
        idle = time.perf_counter() - self._time - (time.thread_time() - self._cpu_time)
        return idle > count * _THREAD_SECONDS and 2 * (_sleeps() - self._sleeps) >= count


def map_calls(call: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """As `map`, but it may run ahead. So `call` must be safe on any thread, and change nothing."""
    done, run, round_size = 0, 2, _FIRST_ROUND
    while done < len(items):
        meter = WaitMeter()
        results = list(map(call, items[done : done + run]))
        waited = meter.calls_waited(len(results))
        yield from results
        done += run
        if waited:
            yield from map_ahead(
                partial(_left_if_stuck, call), items[done : done + round_size], CALLS_AT_ONCE
            )
            done, run, round_size = done + round_size, 2, 2 * round_size
        else:
            run, round_size = min(2 * run, _LONGEST_RUN), _FIRST_ROUND


def _left_if_stuck(call: Callable[[_Item], _Result], item: _Item) -> _Result:
    with on_network():
        return call(item)


def _sleeps() -> int:
    """Being preempted is counted apart."""
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
