"""Running a benchmark's `prepare` hook, and its clean-up, around the trials."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from headrace._harness.executor import TrialSpec
from headrace._harness.process import Message, Worker, WorkerError, WorkerOptions
from headrace._harness.schedule import Listener, Progress
from headrace._note import from_json
from headrace._results.run import BenchmarkRecord
from headrace._results.trial import Metric

_SECONDS_TO_CLEAN_UP = 20.0


@contextmanager
def prepared(
    specs: Sequence[TrialSpec], record: BenchmarkRecord, options: WorkerOptions, listener: Listener
) -> Iterator[Any]:
    """Give the hook's value, and add its notes, metrics and inputs to `record`.

    Raises WorkerError if it fails.

    The clean-up and the scratch folder are the supervisor's concern, so they do not depend on this process
    living to see the end.
    """

    def note(text: str) -> None:
        if text not in record.notes:
            record.notes.append(text)

    def on_message(message: Message) -> None:
        if message["kind"] == "note":
            note(from_json(message["text"]))
        elif message["kind"] == "metric":
            record.metrics[message["name"]] = Metric.model_validate(message)
        elif "text" in message:
            listener(Progress(message["text"]))

    target, quick, cases = specs[0].target, specs[0].quick, [spec.workload | spec.knobs for spec in specs]
    listener(Progress(f"preparing {target.name}"))
    scratch = tempfile.mkdtemp(prefix="headrace-")
    with Worker(options, grace=_SECONDS_TO_CLEAN_UP, scratch=scratch) as worker:
        request = {"target": asdict(target), "cases": cases, "quick": quick, "scratch": scratch}
        answer = worker.ask("prepare", request, on_message=on_message)
        record.inputs.update(answer["inputs"])
        if not answer["cleans_up"]:
            worker.dismiss()  # Alive, it would share its libraries with the trials and lower their PSS.
        yield answer["value"]
        if answer["cleans_up"]:
            try:
                worker.ask("finish", {}, on_message=on_message)
            except WorkerError as error:
                note(f"The clean-up after the run failed: {error.reason}")
