"""Asking a benchmark's `conclude` hook what its results mean."""

from typing import Any

from headrace._harness.messages import Conclude, Concluded
from headrace._harness.process import WorkerOptions
from headrace._harness.target import Target
from headrace._harness.worker_client import Worker
from headrace._harness.worker_errors import WorkerError
from headrace._note import from_json
from headrace._results.errors import InputError


def conclusion(target: Target, rows: list[dict[str, Any]], options: WorkerOptions) -> list[str]:
    """Run the hook in a worker and give its paragraphs. If it fails, give one that says so."""
    try:
        with Worker(options) as worker:
            return list(map(from_json, worker.ask(Conclude(target, rows), Concluded).paragraphs))
    except (WorkerError, InputError) as error:
        return [f"The benchmark's conclusion failed: {error}"]
