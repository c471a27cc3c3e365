"""The smallest race: `headrace run examples/benchmarks/sorting.py`."""

import numpy as np

import headrace as hr


@hr.benchmark
def sort(
    state: hr.State,
    n: int = hr.workload(1_000, 100_000, minimum=1, help="How many numbers."),
    kind: str = hr.knob("quicksort", "stable", help="NumPy's algorithm."),
) -> None:
    """Which of NumPy's sorts is fastest on random numbers?"""
    data = np.random.default_rng(0).random(n)
    state.measure(lambda: np.sort(data, kind=kind), items=n)
    state.check(np.sort(data, kind=kind).tolist() == sorted(data.tolist()), "the result is not sorted")
