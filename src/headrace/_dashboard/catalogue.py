"""The benchmarks that were named when the server started. No other can be run."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from headrace._harness.plan import AxisDescription, Description, describe
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import DEFAULT_TIMEOUT
from headrace._harness.target import Target, parse_target
from headrace._results.errors import InputError
from headrace._suites import SUITES


@dataclass(frozen=True)
class Offer:
    target: Target
    description: Description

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
    def __init__(self, files: Iterable[str]) -> None:
        """A file that cannot be read is an InputError. A suite that cannot is among the `problems`."""
        targets = [parse_target(label, SUITES) for label in dict.fromkeys([*SUITES, *files])]
        self.offers: dict[str, Offer] = {}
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
                self.offers[label] = Offer(named, description)

    def named(self, label: str) -> Offer:
        if label not in self.offers:
            raise InputError(f"{label}: no such benchmark here; name its file after `headrace serve`")
        return self.offers[label]

    def target_of(self, absolute: str) -> Target | None:
        """The target that a saved run names, if it is on offer."""
        return next((o.target for o in self.offers.values() if o.target.absolute == absolute), None)


def flag_text(value: Any, axis: AxisDescription) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict) or (isinstance(value, list) and "JSON" in axis.type):
        return json.dumps(value)
    if isinstance(value, list):
        return ",".join(flag_text(part, axis) for part in value)
    return str(value) if axis.keeps_commas else str(value).replace(",", "\\,")
