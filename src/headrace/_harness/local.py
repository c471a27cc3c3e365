"""Running trials on this machine, one at a time."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from pydantic import ValidationError

from headrace._harness.executor import Job
from headrace._harness.monitor import Monitor
from headrace._harness.process import Message, Worker, WorkerError, WorkerOptions
from headrace._results.errors import InputError
from headrace._results.trial import Trial


class LocalExecutor:
    def __init__(self, options: WorkerOptions) -> None:
        self._options = options

    def run(
        self, jobs: Sequence[Job], on_start: Callable[[Job], None]
    ) -> Generator[tuple[Job, Trial], None, None]:
        processes: dict[object, deque[Job]] = defaultdict(deque)
        for job in jobs:
            shared = (job.target, job.launch.model_dump_json())
            processes[shared if job.launch.group or job.launch.preload else id(job)].append(job)
        for queue in processes.values():
            while queue:
                yield from self._one_process(queue, on_start)

    def _one_process(
        self, queue: deque[Job], on_start: Callable[[Job], None]
    ) -> Generator[tuple[Job, Trial], None, None]:
        """Take jobs from the queue until it is empty or one fails, which may have spoilt the process."""
        job = queue.popleft()
        on_start(job)
        stopwatch = _Stopwatch()
        try:
            with Worker(self._options, job.launch) as worker:
                findings = _ask(worker, job)
                while queue and findings["status"] != "failed":
                    yield job, stopwatch.trial(job, findings)
                    job = queue.popleft()
                    on_start(job)
                    stopwatch = _Stopwatch()
                    findings = _ask(worker, job)
        except WorkerError as error:
            findings = {"status": error.status, "reason": error.reason, "detail": error.detail}
        except InputError as error:  # The file has changed since the run was planned.
            findings = {"status": "failed", "reason": str(error)}
        yield job, stopwatch.trial(job, findings)


class _Stopwatch:
    def __init__(self) -> None:
        self._started, self._began = datetime.now(UTC), time.monotonic()

    def trial(self, job: Job, findings: Message) -> Trial:
        when = {"round": job.round, "started": self._started, "duration": time.monotonic() - self._began}
        try:
            return Trial.model_validate(findings | when)
        except ValidationError as error:
            first = error.errors()[0]
            reason = f"it reported a bad value for {'.'.join(map(str, first['loc']))}: {first['msg']}"
            return Trial.model_validate({"status": "failed", "reason": reason} | when)


def _ask(worker: Worker, job: Job) -> Message:
    monitor = Monitor(worker.keeper.pid)
    request = {
        "target": asdict(job.target),
        "params": job.workload | job.knobs,
        "quick": job.quick,
        "prepared": job.prepared,
        "spawned": worker.spawned,
        "preload": job.launch.preload,
    }
    findings = worker.ask("trial", request, monitor=monitor, deadline=job.deadline)
    for measurement, window in zip(findings["measurements"], monitor.windows, strict=False):
        measurement |= {"window_seconds": window.seconds, "cpu_seconds": window.cpu_seconds}
    return findings | {
        "cores": worker.cores,
        "peak_memory": None if job.launch.group and not job.launch.preload else monitor.peak_memory,
    }
