"""One trial: set a contender up, time it, and check what it computed."""

import math
import time
from contextlib import closing

import headrace as hr
from headrace._suites.conv.convolver import Convolver, ConvProblem, UnavailableError
from headrace._suites.conv.layers import Layer
from headrace._suites.conv.methods import Method, error_bound
from headrace._suites.conv.operands import fault_in_heap, problem_for
from headrace._suites.conv.reference import relative_error

# Seconds. Long calls are steady, and a sweep has hundreds of cases, so rounds do the repeating.
_WARMUP, _WINDOW, _QUICK_WINDOW = 0.03, 0.15, 0.05
_MOST_CALLS = 500


def race(
    state: hr.State, kind: type[Convolver], layer: Layer, method: Method, threads: int, iterations: int | None
) -> None:
    problem = problem_for(layer, method, threads)
    state.progress()
    try:
        convolver = kind(problem)
    except UnavailableError as error:
        state.skip(hr.Note(str(error), kind="unavailable"))
    with closing(convolver):
        fault_in_heap(layer)
        state.progress()
        seconds = _time(state, convolver, iterations)
        state.metric("gflops", layer.operations / seconds / 1e9, "GFLOP/s")
        if choice := convolver.choice():
            state.note(hr.Note(f"auto chose {choice}", kind="chosen_algorithm", algorithm=choice))
        _check(state, problem, convolver)


def _time(state: hr.State, convolver: Convolver, iterations: int | None) -> float:
    calls: list[tuple[float, dict[str, float]]] = []

    def call() -> None:
        start = time.perf_counter()
        convolver.run()
        calls.append((time.perf_counter() - start, convolver.phases()))

    call()  # A library may compile or plan in its first call, so that is no part of a short call's warm-up.
    warm = time.perf_counter() + (_WARMUP if calls[0][0] < _WINDOW else 0)
    while time.perf_counter() < warm:
        call()
    window = _QUICK_WINDOW if state.quick else _WINDOW
    iterations = iterations or min(max(1, round(window / calls[-1][0])), _MOST_CALLS)
    calls.clear()
    seconds = state.measure(call, iterations=iterations, warmup=False)

    # The phases are those of the median call or pair of calls, as the time is.
    calls.sort(key=lambda timed: timed[0])
    (_, one), (_, other) = calls[iterations // 2], calls[~(iterations // 2)]
    state.phases({name: (one[name] + other[name]) / 2 for name in one})
    return seconds


def _check(state: hr.State, problem: ConvProblem, convolver: Convolver) -> None:
    output, shape = convolver.output(), problem.layer.output_shape
    if output.shape != shape:
        state.check(False, f"its output has the shape {output.shape}, not {shape}")
    elif not math.isfinite(error := relative_error(problem, output)):
        state.check(False, "its output is not finite")
    else:
        bound = error_bound(problem.method.algorithm)
        state.metric("error", error)
        if error > bound and (shortcut := convolver.shortcut):
            text = f"less accurate than the {bound:.0e} that the others must meet: {shortcut.cause}"
            state.caveat(hr.Note(text, kind="less_accurate", bound=bound))
            bound = shortcut.error_bound
        state.check(error <= bound, f"its relative error of {error:.1e} is past the bound of {bound:.0e}")
