"""The worker's main loop: it carries out each request, and sends one reply."""

import faulthandler
import importlib
import inspect
import os
import signal
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from headrace._harness import messages
from headrace._harness.api import parent
from headrace._harness.api.benchmark import Benchmark, parameters
from headrace._harness.api.preparation import Preparation
from headrace._harness.api.state import Failed, Findings, Skipped, State
from headrace._harness.api.timing import Timer
from headrace._harness.messages import JsonObject, Message, MessageError
from headrace._harness.worker.channel import Channel
from headrace._harness.worker.discovery import describe, discover
from headrace._harness.worker.failure import RefusalError, explain, refusing_bad_values, traceback_of
from headrace._harness.worker.forking import fork_trial, is_safe_to_fork, leave_fork
from headrace._note import to_json

_PROBE_STEPS = 20_000
_PROBE_REPEATS = 5


def serve(requests: int, replies: int, heartbeat: float) -> None:
    """Answer the requests on one pipe over the other, until the parent has no more."""
    channel, worker = Channel(requests, replies, heartbeat), os.getpid()
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR2, all_threads=False)  # How the parent asks where a trial hangs.
    channel.send(messages.Started(worker))
    parent.ask = channel.ask
    can_fork = None
    while request := channel.receive():
        forked = False
        try:
            if isinstance(request, messages.Preload):
                can_fork = _preload(request)
                channel.send(messages.Done())
                continue
            if isinstance(request, messages.RunTrial) and can_fork:
                if not (forked := fork_trial()):
                    continue
                worker = os.getpid()
                channel.send(messages.Started(worker))
            reply = _handle(request, channel)
            if isinstance(reply, messages.TrialReport) and can_fork is False:
                reply = replace(reply, is_last=True)
            if os.getpid() != worker:  # A child that the benchmark forked has run off its end.
                os._exit(0)
            channel.send(reply)
        except BaseException as error:
            if os.getpid() != worker:
                raise
            if isinstance(error, RefusalError):
                channel.send(messages.Refused(str(error)))
            else:
                channel.send(messages.Failed(explain(error), traceback_of(error)))
        if forked:
            leave_fork()


def _preload(request: messages.Preload) -> bool:
    """Do what this worker's trials share, and say whether they can be forks of it."""
    [benchmark] = discover(request.target)  # It may set a library up before its import, and sys.path too.
    for module in request.modules:
        importlib.import_module(module)
    for hook in benchmark._hooks["preload"]:
        given = {"prepared": request.prepared} | _typed(benchmark, request.params)
        hook(**{name: given[name] for name in parameters(hook)})
        return is_safe_to_fork()
    return True


def _handle(request: Message, channel: Channel) -> Message:
    match request:
        case messages.Describe(target):
            return messages.BenchmarkList([describe(benchmark) for benchmark in discover(target)])
        case messages.Locate():
            from headrace._harness.worker.own_headrace import package_folder

            return messages.Located(str(package_folder()))
        case messages.Plan():
            return messages.BenchmarkList(_plan(request, channel))
        case messages.Prepare():
            return _prepare(request, channel)
        case messages.RunTrial():
            return messages.TrialReport(_trial(request, channel))
        case messages.Conclude():
            return messages.Concluded(_conclude(request))
    raise MessageError(f"a worker cannot answer {type(request).__name__}")


def _plan(request: messages.Plan, channel: Channel) -> list[JsonObject]:
    from headrace._harness.worker.grid import plan  # Trials do not pay for its imports.

    benchmarks = discover(request.target)
    planned = plan(benchmarks, request.axes, request.preset, channel.progress, request.quick, request.purpose)
    for case in (case for benchmark in planned for case in benchmark["cases"] if case["skip"]):
        case["skip"] = to_json(case["skip"])
    return planned


def _prepare(request: messages.Prepare, channel: Channel) -> Message:
    """Run the `prepare` hook. For a generator this replies twice: at its `yield`, and after `CleanUp`."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("interrupted"))  # Unwinds through `finally` blocks.
    from headrace._harness.worker.inputs import input_digests  # Trials do not pay for its imports.

    [benchmark] = discover(request.target)
    [hook] = benchmark._hooks["prepare"] or [lambda _: None]
    cases = [_typed(benchmark, params) for params in request.cases]
    run = Preparation(cases, Path(request.scratch), request.quick, channel.send)
    inputs = partial(input_digests, benchmark, run, channel.progress)
    with refusing_bad_values():
        steps = hook(run)
        if not inspect.isgenerator(steps):
            return messages.Prepared(steps, cleans_up=False, inputs=inputs())
        value = next(steps, None)
        signal.signal(signal.SIGTERM, lambda *_: None)  # From here on, the closed pipe says when to stop.
    try:
        channel.send(messages.Prepared(value, cleans_up=True, inputs=inputs()))
        channel.receive()
    finally:
        next(steps, None)
    return messages.Done()


def _trial(request: messages.RunTrial, channel: Channel) -> JsonObject:
    """Run the benchmark's body, and give the fields of a `Trial`."""
    began = time.monotonic()
    probe = _probe()
    spawned = request.spawned + time.monotonic() - began  # The probe is no part of the start-up time.
    [benchmark] = discover(request.target)
    if request.target.snapshot:  # Loading the cells' data is no part of the start-up time or the peak memory.
        from headrace._harness.worker.snapshot import load

        spawned += load(request.target.snapshot).seconds
        channel.send(messages.Started(os.getpid()))
    channel.send(messages.Working())
    findings = Findings()
    state = State(Timer(channel, time.perf_counter), findings, spawned, request.quick, request.prepared)
    outcome: JsonObject = {"status": "ok"}
    try:
        benchmark(state, **_typed(benchmark, request.params))
        _check_knobs(benchmark, findings.ran_with or {})
    except Skipped as skipped:
        outcome = {"status": "skipped", "reason": skipped.reason}
    except Failed as failed:
        outcome = {"status": "failed", "reason": failed.reason, "detail": failed.detail}
    except Exception as error:
        outcome = {"status": "failed", "reason": explain(error), "detail": traceback_of(error)}
    found = {name: value for name, value in vars(findings).items() if value is not None}
    if failed_checks := found.pop("failed_checks"):
        outcome |= {"status": "wrong", "reason": "; ".join(failed_checks[:3])}
    elif outcome["status"] == "ok" and not findings.measurements:
        outcome = {"status": "failed", "reason": "it measured nothing; call state.measure or state.stream"}
    return found | outcome | {"probe_seconds": probe}


def _check_knobs(benchmark: Benchmark, ran_with: JsonObject) -> None:
    knobs = [name for name, axis in benchmark._axes.items() if axis.declared.role == "knob"]
    if unknown := ran_with.keys() - knobs:
        raise ValueError(
            f"state.ran_with names {min(unknown)!r}, but the knobs are {', '.join(knobs) or 'none'}"
        )


def _conclude(request: messages.Conclude) -> list[str | JsonObject]:
    [benchmark] = discover(request.target)
    [hook] = benchmark._hooks["conclude"]
    said = hook(request.rows) or ()
    return list(map(to_json, [said] if isinstance(said, str) else said))


def _typed(benchmark: Benchmark, params: JsonObject) -> dict[str, object]:
    """Turn the axes' values from JSON into the types that the benchmark declares."""
    axes = benchmark._axes  # A `cases` hook may have added others.
    return {name: axes[name].accept(value) if name in axes else value for name, value in params.items()}


def _probe() -> float:
    """Time about a millisecond of fixed work. Changing the work would break comparisons with old files."""
    times = []
    for _ in range(_PROBE_REPEATS):
        start, total = time.perf_counter(), 0
        for step in range(_PROBE_STEPS):
            total += step * step
        times.append(time.perf_counter() - start)
    return sorted(times)[_PROBE_REPEATS // 2]
