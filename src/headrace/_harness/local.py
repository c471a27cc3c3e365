"""Running trials on this machine, one at a time."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Sequence
from datetime import UTC, datetime

from pydantic import ValidationError

from headrace._harness.executor import TrialSpec
from headrace._harness.messages import JsonObject, RunTrial, TrialReport
from headrace._harness.monitor import Monitor
from headrace._harness.process import WorkerOptions
from headrace._harness.worker_client import Worker
from headrace._harness.worker_errors import WorkerError
from headrace._results.errors import InputError
from headrace._results.trial import Trial


class LocalExecutor:
    """Gives each trial a new worker, unless its `Launch` lets it share one."""

    def __init__(self, options: WorkerOptions) -> None:
        self._options = options

    def run(
        self, specs: Sequence[TrialSpec], on_start: Callable[[TrialSpec], None]
    ) -> Generator[tuple[TrialSpec, Trial], None, None]:
        processes: dict[object, deque[TrialSpec]] = defaultdict(deque)
        for spec in specs:
            shared = (spec.target, spec.launch.model_dump_json())
            processes[shared if spec.launch.group or spec.launch.preload else id(spec)].append(spec)
        for queue in processes.values():
            while queue:
                yield from self._one_process(queue, on_start)

    def _one_process(
        self, queue: deque[TrialSpec], on_start: Callable[[TrialSpec], None]
    ) -> Generator[tuple[TrialSpec, Trial], None, None]:
        """Take specs from the queue until it is empty or one fails, which may have spoilt the process."""
        spec = queue.popleft()
        on_start(spec)
        stopwatch = _Stopwatch()
        try:
            with Worker(self._options, spec.launch) as worker:
                findings = _run_trial(worker, spec)
                while queue and findings["status"] != "failed":
                    yield spec, stopwatch.trial(spec, findings)
                    spec = queue.popleft()
                    on_start(spec)
                    stopwatch = _Stopwatch()
                    findings = _run_trial(worker, spec)
        except WorkerError as error:
            findings = {"status": error.status, "reason": error.reason, "detail": error.detail}
        except InputError as error:  # The file has changed since the run was planned.
            findings = {"status": "failed", "reason": str(error)}
        yield spec, stopwatch.trial(spec, findings)


class _Stopwatch:
    """Notes when a trial began, and makes a checked `Trial` of its findings when it has ended."""

    def __init__(self) -> None:
        self._started, self._began = datetime.now(UTC), time.monotonic()

    def trial(self, spec: TrialSpec, findings: JsonObject) -> Trial:
        when = {"round": spec.round, "started": self._started, "duration": time.monotonic() - self._began}
        try:
            return Trial.model_validate(findings | when)
        except ValidationError as error:
            first = error.errors()[0]
            reason = f"it reported a bad value for {'.'.join(map(str, first['loc']))}: {first['msg']}"
            return Trial.model_validate({"status": "failed", "reason": reason} | when)


def _run_trial(worker: Worker, spec: TrialSpec) -> JsonObject:
    """The fields of a `Trial`: what the worker reports, and what the monitor saw from outside."""
    process, launch = worker.process, spec.launch
    monitor = Monitor(process.supervisor.pid)
    params = spec.workload | spec.knobs
    request = RunTrial(spec.target, params, spec.quick, spec.prepared, process.spawned, list(launch.preload))
    findings = worker.ask(request, TrialReport, monitor=monitor, deadline=spec.deadline).trial
    for measurement, window in zip(findings["measurements"], monitor.windows, strict=False):
        measurement |= {"window_seconds": window.seconds, "cpu_seconds": window.cpu_seconds}
    shares_its_process = launch.group and not launch.preload
    return findings | {
        "cores": process.cores,
        "peak_memory": None if shares_its_process else monitor.peak_memory,
    }
