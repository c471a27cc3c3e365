"""Asking a benchmark's `conclude` hook what its results mean."""

from dataclasses import asdict
from typing import Any

from headrace._harness.process import Worker, WorkerError, WorkerOptions
from headrace._harness.target import Target
from headrace._note import from_json
from headrace._results.errors import InputError


def conclusion(target: Target, rows: list[dict[str, Any]], options: WorkerOptions) -> list[str]:
    """The hook's paragraphs. If it fails, one says so: the measurements are worth keeping all the same."""
    try:
        with Worker(options) as worker:
            answer = worker.ask("conclude", {"target": asdict(target), "rows": rows})
            return list(map(from_json, answer["paragraphs"]))
    except (WorkerError, InputError) as error:
        return [f"The benchmark's conclusion failed: {error}"]
