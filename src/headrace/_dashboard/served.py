"""One benchmark that the dashboard serves, and how it is described to the page."""

import json
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from headrace._harness.api.form import Field
from headrace._harness.plan import AxisDescription, Description
from headrace._harness.target import Target
from headrace._report.text import flag_of
from headrace._results.errors import InputError

_FUNCTION = re.compile(r"(?<!:):[\w.]+$")  # Two colons name a test.


@dataclass(frozen=True)
class ServedBenchmark:
    target: Target
    description: Description
    functions: Sequence[str]
    """The user's functions and tests that the server was started with, for axes that run code."""
    revision: int
    """Changes whenever its code is edited."""
    error: str | None = None
    """Why its file cannot be read any more. The description is then the last that could be."""
    may_run_commands: bool = False

    @property
    def axes(self) -> dict[str, AxisDescription]:
        return {axis.name: axis for axis in self.description.axes}

    def texts(self, axis: str, values: Iterable[Any]) -> list[str]:
        """Returns the values as they are written in the axis's flag."""
        return [_flag_text(value, self.axes[axis]) for value in values]

    def offered_to(self, axis: AxisDescription) -> list[str]:
        """Of the user's code, an axis of paths gets the paths, and any other each FILE.py:FUNCTION."""
        return [text for text in self.functions if (axis.type == "path") != bool(_FUNCTION.search(text))]

    def check_code(self, flags: Mapping[str, Sequence[str | None]]) -> None:
        """Refuses code that the server was not started with. Even planning would import it."""
        if self.description.form.runs_commands and not self.may_run_commands:
            raise InputError(
                "this server runs no commands; to allow that, start it with `headrace serve --allow-commands`"
            )
        for name, axis in self.axes.items():
            allowed = self.texts(name, self._code_choices(axis))
            for text in flags.get(name, ()):
                if axis.runs_code and text not in allowed:
                    raise InputError(
                        f"{flag_of(name)}: {text} is not on offer; name it in `headrace serve --mine`"
                    )

    @property
    def samples(self) -> list["Sample"]:
        """Its sample results. Those of a user's file get a prefix, since two files may use one name."""
        prefix = f"{zlib.crc32(bytes(Path(self.target.folder))):08x}-" if self.target.folder else ""
        paths = {title: Path(path) for title, path in self.description.form.samples.items()}
        return [Sample(title, path, prefix + path.name) for title, path in paths.items()]

    def to_json(self) -> dict[str, Any]:
        described, form = self.description, self.description.form
        offered = [axis for axis in described.axes if self._is_in_form(axis)]
        required = [axis for axis in offered if axis.runs_code and not axis.defaults]
        needed = {axis.name: self.offered_to(axis) for axis in required if self.offered_to(axis)}
        return described.model_dump(exclude={"form"}) | {
            "id": self.target.label,
            "file": self.target.label.partition("::")[0],
            "suite": self.target.folder is None,
            "title": form.title or described.name,
            "revision": self.revision,
            "error": self.error,
            "axes": [self._axis_json(axis) for axis in offered],
            "presets": {preset: self._texts_by_axis(axes) for preset, axes in described.presets.items()},
            "sections": form.sections,
            "start": {"preset": form.preset, "axes": self._texts_by_axis(needed | dict(form.start))},
            "sweeps": self._texts_by_axis(form.sweeps),
            "samples": [{"title": sample.title, "name": sample.name} for sample in self.samples],
        }

    def _is_in_form(self, axis: AxisDescription) -> bool:
        """One that runs code is left out if it offers none, unless no run can do without it."""
        return not axis.runs_code or not axis.defaults or any(self._code_choices(axis))

    def _axis_json(self, axis: AxisDescription) -> dict[str, Any]:
        field = self.description.form.fields.get(axis.name, Field())
        choices = self._code_choices(axis) if axis.runs_code else axis.choices
        options = choices if axis.runs_code else field.options or choices
        return axis.model_dump() | {
            "choices": choices,
            "texts": self.texts(axis.name, axis.defaults),
            "field": asdict(field) | {"options": self.texts(axis.name, options or ())},
        }

    def _code_choices(self, axis: AxisDescription) -> list[Any]:
        """The values that the benchmark itself names, in the axis or its field, and the user's functions."""
        declared = self.description.form.fields.get(axis.name, Field()).options or ()
        values = [*declared, *axis.defaults, *(axis.choices or self.offered_to(axis))]
        return list({repr(each): each for each in values}.values())

    def _texts_by_axis(self, values: Mapping[str, Iterable[Any]]) -> dict[str, list[str]]:
        return {axis: self.texts(axis, given) for axis, given in values.items()}


@dataclass(frozen=True)
class Sample:
    """A result file that a benchmark's form declares."""

    title: str
    path: Path
    name: str
    """The name of its copy in the runs folder."""


def _flag_text(value: Any, axis: AxisDescription) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict) or (isinstance(value, list) and "list" in axis.types):
        return json.dumps(value)
    if isinstance(value, list):
        return ",".join(_flag_text(part, axis) for part in value)
    return str(value) if axis.keeps_commas else str(value).replace(",", "\\,")
