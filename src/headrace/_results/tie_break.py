"""Which of several equally fast cases is the cheapest to run."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from statistics import median

from headrace._results.case import Case

_ALIKE = 1.1  # Memory and CPU time within this factor of the least count as the same.


def cheapest(cases: Sequence[Case]) -> Case:
    """Picks by the least memory, then CPU time, then the smallest numeric knobs, then the order given."""
    for price in (peak_memory, _cpu_per_work):
        cases = _near_least(cases, price)
    sizes = _sizes(cases)
    return cases[sizes.index(min(sizes))]


def peak_memory(case: Case) -> int | None:
    """The highest peak of any trial, since that is what must fit."""
    return max((t.peak_memory for t in case.trials if t.peak_memory is not None), default=None)


def _cpu_per_work(case: Case) -> float | None:
    timing = case.timings()[0]
    cores = timing.cpu.get("cpu_cores")
    return None if cores is None else cores.value * median(timing.figures) / timing.work


def _near_least(cases: Sequence[Case], price: Callable[[Case], float | None]) -> Sequence[Case]:
    prices = [known for case in cases if (known := price(case)) is not None]
    if len(prices) < len(cases):
        return cases
    most = min(prices) * _ALIKE
    return [case for case, own in zip(cases, prices, strict=True) if own <= most]


def _sizes(cases: Sequence[Case]) -> list[int]:
    """Each case's sum of its numeric knobs' ranks among `cases`, so that no knob's unit outweighs another's.

    A word among numbers, such as "auto", may stand for any of them and so ranks last.
    """
    numbers: dict[str, list[float]] = {
        name: sorted({case.knobs[name] for case in cases if type(case.knobs.get(name)) in (int, float)})
        for name in {name for case in cases for name in case.knobs}
    }
    return [
        sum(
            bisect_left(numbers[name], value) if type(value) in (int, float) else len(numbers[name])
            for name, value in case.knobs.items()
        )
        for case in cases
    ]
