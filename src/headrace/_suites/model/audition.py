"""Finds the way in which a library runs a case fastest."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from headrace._suites.model.accuracy import Outputs
from headrace._suites.model.runner import Runner, Way

_SECONDS, _FEWEST_CALLS = 0.3, 2


@dataclass(frozen=True)
class Entrant:
    """A runner that is set up and has run once."""

    runner: Runner
    seconds_to_first_result: float


@contextmanager
def entered(way: Way) -> Iterator[Entrant]:
    with closing(way.runner()) as runner:
        start = time.perf_counter()
        runner.set_up()
        runner.run()
        seconds = time.perf_counter() - start
        runner.problem.progress()
        yield Entrant(runner, seconds)


def audition(ways: Sequence[Way], is_right: Callable[[Outputs], bool]) -> list[Way]:
    """The ways in the order in which to try racing them: from the fastest right one to the last fallback.

    Where only one is no fallback there is nothing to compare, so nothing is set up twice.
    """
    first = [way for way in ways if not way.is_fallback]
    if len(first) > 1:
        first.sort(key=lambda way: _seconds(way, is_right))
    return first + [way for way in ways if way.is_fallback]


def _seconds(way: Way, is_right: Callable[[Outputs], bool]) -> float:
    """Its best call. Infinite if it fails or is wrong, which the race reports if no other way does better."""
    try:
        with entered(way) as entrant:
            if not is_right(entrant.runner.outputs()):
                return math.inf
            times: list[float] = []
            while len(times) < _FEWEST_CALLS or sum(times) < _SECONDS:
                times.append(seconds_of(entrant.runner))
            return min(times)
    except Exception:
        return math.inf


def seconds_of(runner: Runner) -> float:
    """Runs it once."""
    start = time.perf_counter()
    runner.run()
    seconds = time.perf_counter() - start
    runner.problem.progress()
    return seconds
