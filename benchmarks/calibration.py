"""The harness against known times: `headrace run benchmarks/calibration.py`."""

import time
import timeit

import headrace as hr


@hr.benchmark
def fast_call(state: hr.State) -> None:
    """A call of about 100 ns, beside the standard library's figure for it."""
    numbers = (1, 2, 3)

    def call() -> int:
        return sum(numbers)

    state.measure(call)
    loops = 200_000
    state.metric("timeit", sorted(timeit.repeat(call, number=loops, repeat=5))[2] / loops, "s")


@hr.benchmark
def slow_call(state: hr.State, seconds: float = hr.workload(0.1, minimum=0.001)) -> None:
    """A sleep, and how many times it had to be called."""
    calls = []
    state.measure(lambda: calls.append(time.sleep(seconds)))
    state.metric("calls", len(calls))


@hr.benchmark
def watching(state: hr.State, megabytes: int = hr.workload(500, minimum=0)) -> None:
    """How much of a core Headrace's own process uses while it watches a large trial."""
    import psutil

    headrace = psutil.Process().parents()[1]  # The first is the trial's supervisor.
    ballast = b"x" * (megabytes * 10**6)
    headrace.cpu_percent()
    state.one_pass(time.sleep(0.01) for _ in range(10 if state.quick else 1000))
    state.metric("overhead", headrace.cpu_percent(), "%")
    del ballast
