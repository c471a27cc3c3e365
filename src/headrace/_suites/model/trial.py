"""One trial: set a contender up, time it, check what it computed, and divide its time among the layers.

A case's first trial also chooses among the library's ways and profiles it. It leaves what it found for the
later rounds, whose set-up would be shortened by the compile caches.
"""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import headrace as hr
from headrace._suites.model.accuracy import Outputs, fault_in, relative_error
from headrace._suites.model.audition import Entrant, audition, entered, seconds_of
from headrace._suites.model.contenders import Contender
from headrace._suites.model.images import batch_of
from headrace._suites.model.layers import shares_by_kind, shares_by_layer
from headrace._suites.model.runner import Problem, Runner, Way
from headrace._suites.model.staged import Staged
from headrace._suites.user_function import digest_of

# Seconds. Long calls are steady, so rounds do the repeating.
_WARMUP, _WINDOW, _QUICK_WINDOW, _PROFILING = 0.2, 1.0, 0.2, 0.3
_MOST_CALLS, _MOST_PROFILED_CALLS = 500, 20


@dataclass(frozen=True)
class _FirstTrial:
    way: str
    set_up_seconds: float
    by_kind: dict[str, float]
    by_layer: dict[str, float]


def race(state: hr.State, contender: Contender, model: Staged, batch_size: int, threads: int) -> None:
    if contender.reads_onnx and model.export_failure:
        state.skip(hr.Note(model.export_failure, kind="not_exported"))
    if edited := [file for file, digest in model.code.items() if digest_of(Path(file)) != digest]:
        state.fail(f"{Path(edited[0]).name} has changed since the run began; run the race again")
    problem = Problem(model, batch_of(model.shape, batch_size), threads, state.progress)
    expected, ways = model.expected(batch_size), contender.ways(problem)
    memo = model.folder / f"{contender.name}-{batch_size}-{threads}.json"
    first = _FirstTrial(**json.loads(memo.read_text())) if memo.exists() else None
    candidates = [way for way in ways if not first or way.description == first.way]
    with _best_of(candidates, expected, model.error_bound) as (way, entrant):
        seconds = _time(state, entrant.runner)
        _check(state, entrant.runner.outputs(), expected, model.error_bound)
        if not first:
            steps = entrant.runner.profile(min(math.ceil(_PROFILING / seconds), _MOST_PROFILED_CALLS))
            set_up = max(0.0, entrant.seconds_to_first_result - seconds)
            shares = shares_by_kind(steps), shares_by_layer(steps, model.layers)
            first = _FirstTrial(way.description, set_up, *shares)
            memo.write_text(json.dumps(asdict(first)))
    state.metric("setup", first.set_up_seconds, "s")
    state.phases({kind: share * seconds for kind, share in first.by_kind.items()})
    state.fact("breakdown", of="layer", shares={name: round(s, 5) for name, s in first.by_layer.items()})
    if way is not ways[0]:
        state.note(hr.Note(way.description, kind="way"))


@contextmanager
def _best_of(ways: Sequence[Way], expected: Outputs, bound: float) -> Iterator[tuple[Way, Entrant]]:
    """The fastest way that is right. If none is, the last one, whose failure or wrong output then shows."""

    def is_right(outputs: Outputs) -> bool:
        return not fault_in(outputs, expected, bound)

    *preferred, last = audition(ways, is_right)
    for way in preferred:
        with ExitStack() as stack:
            try:
                entrant = stack.enter_context(entered(way))
            except Exception:
                continue
            if is_right(entrant.runner.outputs()):
                yield way, entrant
                return
    with entered(last) as entrant:
        yield last, entrant


def _time(state: hr.State, runner: Runner) -> float:
    calls = [seconds_of(runner)]  # The second call of all, in which some libraries still grow their buffers.
    while sum(calls) < _WARMUP:
        calls.append(seconds_of(runner))
    window = _QUICK_WINDOW if state.quick else _WINDOW
    iterations = min(math.ceil(window / calls[-1]), _MOST_CALLS)
    images = len(runner.problem.images)
    return state.measure(runner.run, items=images, item="image", iterations=iterations, warmup=False)


def _check(state: hr.State, outputs: Outputs, expected: Outputs, bound: float) -> None:
    if math.isfinite(error := relative_error(outputs, expected)):
        state.metric("error", error)
    if fault := fault_in(outputs, expected, bound):
        state.check(False, fault)
