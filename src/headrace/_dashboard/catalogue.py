"""The benchmarks that were named when the server started. No other can be run."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from headrace._harness.plan import AxisDescription, Description, describe, plan
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import DEFAULT_TIMEOUT
from headrace._harness.target import Target, parse_target
from headrace._results.errors import InputError
from headrace._results.run import Request
from headrace._suites import CODE_AXES, SUITES


@dataclass(frozen=True)
class ServedBenchmark:
    target: Target
    description: Description
    pipelines: Collection[str] = ()
    """What its axis of code may be set to, if it has one, as the texts of flags."""

    def check_code(self, axes: Mapping[str, Sequence[str | None]]) -> None:
        """Refuse code that the server was not started with. Even planning would import it."""
        axis = CODE_AXES.get(self.target.label, "")
        for text in axes.get(axis, ()):
            if text not in self.pipelines:
                raise InputError(f"--{axis}: {text} is not on offer; name it in `headrace serve --{axis}`")

    @property
    def axes(self) -> dict[str, AxisDescription]:
        return {axis.name: axis for axis in self.description.axes}

    def texts(self, axis: str, values: Iterable[Any]) -> list[str]:
        """Values as they are written in a flag."""
        return [flag_text(value, self.axes[axis]) for value in values]

    def to_json(self) -> dict[str, Any]:
        described = self.description
        return described.model_dump() | {
            "id": self.target.label,
            "suite": self.target.folder is None,
            "axes": [
                axis.model_dump()
                | {
                    "texts": self.texts(axis.name, axis.defaults),
                    "choice_texts": axis.choices and self.texts(axis.name, axis.choices),
                }
                for axis in described.axes
            ],
            "presets": {
                preset: {axis: self.texts(axis, values) for axis, values in settings.items()}
                for preset, settings in described.presets.items()
            },
        }


class Catalogue:
    def __init__(self, files: Iterable[str], pipelines: Sequence[str] = ()) -> None:
        """A file that cannot be read is an InputError. A suite that cannot is among the `problems`.

        `pipelines` are the values of `--mine` that the loader race may be given.
        """
        targets = [parse_target(label, SUITES) for label in dict.fromkeys([*SUITES, *files])]
        self.benchmarks: dict[str, ServedBenchmark] = {}
        self.problems: list[str] = []
        with ThreadPoolExecutor() as threads:
            answers = [threads.submit(describe, target, WorkerOptions(DEFAULT_TIMEOUT)) for target in targets]
        for target, answer in zip(targets, answers, strict=True):
            try:
                found = answer.result()
            except InputError as error:
                if target.folder:
                    raise
                self.problems.append(str(error))
                continue
            for description in found:
                label = f"{target.label}::{description.name}" if found[1:] else target.label
                named = replace(target, label=label, name=description.name) if found[1:] else target
                self.benchmarks[label] = (
                    _with_pipelines(named, description, pipelines)
                    if label in CODE_AXES
                    else ServedBenchmark(named, description)
                )

    def named(self, label: str) -> ServedBenchmark:
        if label not in self.benchmarks:
            raise InputError(f"{label}: no such benchmark here; name its file after `headrace serve`")
        return self.benchmarks[label]

    def find_by_target(self, absolute: str) -> ServedBenchmark | None:
        """The benchmark that a saved run names, if it is on offer."""
        return next(
            (benchmark for benchmark in self.benchmarks.values() if benchmark.target.absolute == absolute),
            None,
        )


def _with_pipelines(target: Target, description: Description, pipelines: Sequence[str]) -> ServedBenchmark:
    """The form gets a choice among them in place of free text, and without any it gets no such field."""
    name, axes = CODE_AXES[target.label], []
    for axis in description.axes:
        if axis.name == name and pipelines:
            axes.append(axis.model_copy(update={"choices": [None, *pipelines]}))
        elif axis.name == "library":  # Choosing a pipeline enters it.
            axes.append(axis.model_copy(update={"choices": [c for c in axis.choices or () if c != name]}))
        elif axis.name != name:
            axes.append(axis)
    texts = [flag_text(each, axis) for axis in axes if axis.name == name for each in pipelines]
    if texts:  # A mistake in one is reported at the start, as one in a file is.
        request = Request(target=target.label, axes={name: [*texts]}, rounds=1, timeout=DEFAULT_TIMEOUT)
        plan(target, request, WorkerOptions(DEFAULT_TIMEOUT))
    return ServedBenchmark(target, description.model_copy(update={"axes": axes}), texts)


def flag_text(value: Any, axis: AxisDescription) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict) or (isinstance(value, list) and "JSON" in axis.type):
        return json.dumps(value)
    if isinstance(value, list):
        return ",".join(flag_text(part, axis) for part in value)
    return str(value) if axis.keeps_commas else str(value).replace(",", "\\,")
