"""Which of several equally fast cases is the cheapest to run."""

from collections.abc import Callable, Sequence
from statistics import median

from headrace._results.case import Case

_ALIKE = 1.1  # Memory and CPU time within this factor of the least count as the same.


def cheapest(cases: Sequence[Case]) -> Case:
    """The least memory, then the least CPU time, then the smallest numeric knobs, then the first."""
    for price in (peak_memory, _cpu_per_work):
        cases = _near_least(cases, price)
    return min(cases, key=lambda case: _size(case, cases))


def peak_memory(case: Case) -> int | None:
    """The most of any trial, since that is what must fit."""
    return max((t.peak_memory for t in case.trials if t.peak_memory is not None), default=None)


def _cpu_per_work(case: Case) -> float | None:
    timing = case.timings()[0]
    cores = timing.cpu.get("cpu_cores")
    return None if cores is None else cores.value * median(timing.figures) / timing.work


def _near_least(cases: Sequence[Case], price: Callable[[Case], float | None]) -> Sequence[Case]:
    prices = [known for case in cases if (known := price(case)) is not None]
    if len(prices) < len(cases):
        return cases
    return [case for case, own in zip(cases, prices, strict=True) if own <= min(prices) * _ALIKE]


def _size(case: Case, cases: Sequence[Case]) -> int:
    """The sum of each numeric knob's rank among `cases`, so that no knob's unit outweighs another's.

    A word among numbers, such as "auto", may stand for any of them and so ranks last.
    """
    size = 0
    for name, value in case.knobs.items():
        numbers = {number for other in cases if type(number := other.knobs.get(name)) in (int, float)}
        size += sum(type(value) not in (int, float) or number < value for number in numbers)
    return size
