"""Running trials on this machine, one at a time."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import ValidationError

from headrace._harness.executor import TrialSpec
from headrace._harness.messages import Done, JsonObject, Preload, RunTrial, TrialReport
from headrace._harness.monitor import Monitor
from headrace._harness.process import WorkerOptions
from headrace._harness.worker_client import Worker
from headrace._harness.worker_errors import WorkerError
from headrace._results.errors import InputError
from headrace._results.trial import Trial

_MOST_WARM = 4  # Each holds its memory while it waits.


@dataclass
class _WarmWorker:
    """A worker whose trials are its forks, and what it has run."""

    worker: Worker
    round: int
    cases: set[int] = field(default_factory=set)


class LocalExecutor:
    """Gives each trial a new worker, unless its `Launch` lets it share one."""

    def __init__(self, options: WorkerOptions) -> None:
        self._options = options
        self._warm: dict[object, _WarmWorker] | None = None

    @contextmanager
    def keeping_warm(self) -> Iterator[None]:
        """Within the block, a worker that forks its trials serves a whole round, over any calls of `run`.

        Forks share their parent's memory layout and hash seed, which sway a time. So no worker runs a case
        twice, and a case's trials stay independent of each other.
        """
        self._warm = {}
        try:
            yield
        finally:
            warm, self._warm = self._warm, None
            for each in warm.values():
                each.worker.close()

    def run(
        self, specs: Sequence[TrialSpec], on_start: Callable[[TrialSpec], None]
    ) -> Generator[tuple[TrialSpec, Trial], None, None]:
        processes: dict[object, deque[TrialSpec]] = defaultdict(deque)
        for spec in specs:
            processes[_sharing_key(spec) if spec.launch.group or spec.launch.forks else id(spec)].append(spec)
        for queue in processes.values():
            while queue:
                if self._warm is not None and queue[0].launch.forks:
                    on_start(spec := queue.popleft())
                    yield spec, self._in_warm_worker(spec, self._warm)
                else:
                    yield from self._one_process(queue, on_start)

    @contextmanager
    def warming(self, spec: TrialSpec) -> Iterator[None]:
        """If the trial will need a new warm worker, start it, and wait for it at the end of the block.

        Two executors' workers can so start side by side. A failure is left for the trial to meet and report.
        """
        if self._warm is None or not spec.launch.forks or self._is_warm_for(spec, self._warm):
            yield
            return
        with ExitStack() as ending:
            worker = None
            with suppress(WorkerError):
                worker = ending.enter_context(Worker(self._options, spec.launch))
                worker.send(_preload_request(spec))
            yield
            with suppress(WorkerError, InputError):
                if worker:
                    worker.reply(Done)
                    self._warm[_sharing_key(spec)] = _WarmWorker(worker, spec.round)
                    ending.pop_all()

    @staticmethod
    def _is_warm_for(spec: TrialSpec, waiting: dict[object, _WarmWorker]) -> bool:
        """End the workers that have had their round, and say whether one is left that can run the trial."""
        key = _sharing_key(spec)
        for other, warm in list(waiting.items()):
            is_crowded = key not in waiting and len(waiting) >= _MOST_WARM
            if warm.round != spec.round or spec.case in warm.cases or is_crowded:
                waiting.pop(other).worker.close()
        return key in waiting

    def _in_warm_worker(self, spec: TrialSpec, waiting: dict[object, _WarmWorker]) -> Trial:
        stopwatch, key = _Stopwatch(), _sharing_key(spec)
        try:
            with ExitStack() as ending:
                if self._is_warm_for(spec, waiting):
                    warm = waiting.pop(key)
                    ending.push(warm.worker)
                else:
                    warm = _WarmWorker(ending.enter_context(self._started(spec)), spec.round)
                findings, can_go_on = _run_trial(warm.worker, spec)
                if can_go_on:
                    warm.cases.add(spec.case)
                    waiting[key] = warm
                    ending.pop_all()
        except (WorkerError, InputError) as error:
            findings = _failure(error)
        return stopwatch.trial(spec, findings)

    def _started(self, spec: TrialSpec) -> Worker:
        """A new worker that is ready for the trial."""
        with ExitStack() as ending:
            worker = ending.enter_context(Worker(self._options, spec.launch))
            if spec.launch.forks:
                worker.ask(_preload_request(spec), Done, deadline=spec.deadline)
            ending.pop_all()
        return worker

    def _one_process(
        self, queue: deque[TrialSpec], on_start: Callable[[TrialSpec], None]
    ) -> Generator[tuple[TrialSpec, Trial], None, None]:
        """Take specs from the queue until it is empty or a trial may have spoilt the process."""
        spec = queue.popleft()
        on_start(spec)
        stopwatch = _Stopwatch()
        try:
            with self._started(spec) as worker:
                findings, can_go_on = _run_trial(worker, spec)
                while queue and can_go_on:
                    yield spec, stopwatch.trial(spec, findings)
                    spec = queue.popleft()
                    on_start(spec)
                    stopwatch = _Stopwatch()
                    findings, can_go_on = _run_trial(worker, spec)
        except (WorkerError, InputError) as error:
            findings = _failure(error)
        yield spec, stopwatch.trial(spec, findings)


def _sharing_key(spec: TrialSpec) -> object:
    return spec.target, spec.launch.model_dump_json()


def _preload_request(spec: TrialSpec) -> Preload:
    return Preload(spec.target, spec.workload | spec.knobs, spec.prepared, list(spec.launch.preload))


def _failure(error: WorkerError | InputError) -> JsonObject:
    if isinstance(error, InputError):  # The file has changed since the run was planned.
        return {"status": "failed", "reason": str(error)}
    return {"status": error.status, "reason": error.reason, "detail": error.detail}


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


def _run_trial(worker: Worker, spec: TrialSpec) -> tuple[JsonObject, bool]:
    """The fields of a `Trial`, from the worker and the monitor, and whether the worker can run another."""
    process, launch = worker.process, spec.launch
    monitor = Monitor(process.supervisor.pid)
    params = spec.workload | spec.knobs
    request = RunTrial(spec.target, params, spec.quick, spec.prepared, process.spawned)
    report = worker.ask(request, TrialReport, monitor=monitor, deadline=spec.deadline)
    findings = report.trial
    for measurement, window in zip(findings["measurements"], monitor.windows, strict=False):
        measurement |= {"window_seconds": window.seconds, "cpu_seconds": window.cpu_seconds}
    shares_its_process = launch.group and not launch.forks
    seen = {"cores": process.cores, "peak_memory": None if shares_its_process else monitor.peak_memory}
    if usage := findings.pop("usage", None):
        seen["peak_memory"] = usage.pop("peak_memory")
        for measurement in findings["measurements"]:
            measurement |= usage
    is_spoilt = findings["status"] == "failed" and not launch.forks
    return findings | seen, not (is_spoilt or report.is_last)
