"""A run's axes as they are stored and shown: without the secrets that its trials get."""

import json
import shlex
from collections import Counter
from typing import Any

from headrace._results.redaction import Redactor, holds_secrets
from headrace._results.run import Request, Run
from headrace._results.url_secrets import mask_urls

_FIXED_WORDS = {"format", "status", "target", "benchmark", "started"}


class RecordedAxes:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._shown: dict[str, Any] = {}
        """By the JSON of each value that holds a secret."""
        self._alike: Counter[tuple[str, str]] = Counter()

    @property
    def secrets(self) -> list[str]:
        """The values met so far that are not stored in full, in the order in which they were met."""
        return list(self._shown)

    def axes(self, axes: dict[str, Any]) -> dict[str, Any]:
        return {name: self._value(name, value) for name, value in axes.items()}

    def request(self, request: Request) -> Request:
        axes = self._redactor.value(request.axes)
        hidden = [name for name, texts in request.axes.items() if texts != axes[name]]
        return request.model_copy(update={"axes": axes, "hidden": hidden})

    def command(self, command: str) -> str:
        return shlex.join(map(self._redactor.name, shlex.split(command)))

    def _value(self, name: str, value: Any) -> Any:
        """Values that differ only in their secrets are numbered, so that they stay different cases."""
        if (shown := self._redactor.value(value, name)) == value:
            return value
        if (key := json.dumps([name, value], sort_keys=True)) not in self._shown:
            self._alike[name, str(shown)] += 1
            number = self._alike[name, str(shown)]
            self._shown[key] = shown if number == 1 else f"{shown} ({number})"
        return self._shown[key]


def without_secrets(run: Run) -> Run:
    """A stored run whose axes hold secrets, as it would have been recorded without them."""
    if run.conditions:
        return run
    texts = {(name, value) for case in run.cases for name, value in _texts(case.params)}
    given = [run.request and run.request.axes, [{name: value} for name, value in texts]]
    if not holds_secrets(given):
        return run
    redactor = Redactor(given=given)
    recorded = RecordedAxes(redactor)
    document = _redacted(run.model_dump(), redactor)
    for shown, case in zip(document["cases"], run.cases, strict=True):
        shown.update(workload=recorded.axes(case.workload), knobs=recorded.axes(case.knobs))
    return Run.model_validate(document | {"request": run.request and recorded.request(run.request)})


def _texts(axes: dict[str, Any]) -> list[tuple[str, str]]:
    """The values that can hold a secret. Most cases repeat the same few."""
    return [
        (name, value if isinstance(value, str) else json.dumps(value))
        for name, value in axes.items()
        if isinstance(value, str | dict | list)
    ]


def _redacted(value: Any, redactor: Redactor) -> Any:
    """Every text of a run, with the names of its metrics."""
    if isinstance(value, dict):
        return {
            mask_urls(key): each if key in _FIXED_WORDS else _redacted(each, redactor)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [_redacted(each, redactor) for each in value]
    return redactor.text(value) if isinstance(value, str) else value
