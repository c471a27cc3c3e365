"""Running a benchmark's `prepare` hook before the trials, and its clean-up after them."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from headrace._harness.executor import TrialSpec
from headrace._harness.messages import (
    CleanUp,
    Done,
    Message,
    MetricAdded,
    NoteAdded,
    Prepare,
    Prepared,
    Working,
)
from headrace._harness.process import WorkerOptions
from headrace._harness.schedule import Listener, Progress
from headrace._harness.worker_client import Worker
from headrace._harness.worker_errors import WorkerError
from headrace._note import from_json
from headrace._results.run import BenchmarkRecord
from headrace._results.trial import Metric

_SECONDS_TO_CLEAN_UP = 20.0


def prepare_request(specs: Sequence[TrialSpec]) -> Prepare:
    """The request that prepares for these trials, which are all of one benchmark."""
    return Prepare(specs[0].target, [spec.workload | spec.knobs for spec in specs], specs[0].quick)


@contextmanager
def prepared(
    request: Prepare, options: WorkerOptions, on_event: Callable[[Message], None]
) -> Iterator[Prepared]:
    """Run the hook in a worker, and its clean-up when the block ends. Raises WorkerError if the hook fails.

    If this process dies, the supervisor still sees to the clean-up and removes the scratch folder.
    """
    on_event(Working(f"preparing {request.target.name}"))
    scratch = tempfile.mkdtemp(prefix="headrace-")
    with Worker(options, grace=_SECONDS_TO_CLEAN_UP, scratch=scratch) as worker:
        reply = worker.ask(replace(request, scratch=scratch), Prepared, on_event=on_event)
        if not reply.cleans_up:
            worker.dismiss()  # Alive, it would share its libraries with the trials and lower their PSS.
        yield reply
        if reply.cleans_up:
            try:
                worker.ask(CleanUp(request.target.name), Done, on_event=on_event)
            except WorkerError as error:
                on_event(NoteAdded(f"The clean-up after the run failed: {error.reason}"))


def record_event(record: BenchmarkRecord, listener: Listener, event: Message) -> None:
    """Add a hook's note or metric to `record`, or tell the listener of its progress."""
    match event:
        case NoteAdded(note) if from_json(note) not in record.notes:
            record.notes.append(from_json(note))
        case MetricAdded(name, metric):
            record.metrics[name] = Metric.model_validate(metric)
        case Working(str(text)):
            listener(Progress(text))
