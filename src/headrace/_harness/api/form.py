"""How a benchmark's form looks on the dashboard."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from headrace._harness.api.axes import Axis
from headrace._harness.api.kinds import to_json

_CONTROLS = ("slider", "segments", "menu")


@dataclass(frozen=True)
class Field:
    """How the form shows one axis. Without one, an axis with choices gets check boxes, and others a text box.

    Attributes:
        label: The text to show in place of the axis's name.
        help: The text to show in place of the axis's help. With "", there is none.
        control: A "slider" over the `options`, whose ends are the form's limits; or "segments" or a
            drop-down "menu", to pick one of them.
        options: The values that the control offers; by default the axis's choices.
        half: Take half of the form's width.
        clears_preset: Giving the axis a value takes the preset out of the form.
    """

    label: str | None = None
    help: str | None = None
    control: Literal["slider", "segments", "menu"] | None = None
    options: Sequence[Any] = ()
    half: bool = False
    clears_preset: bool = False

    def _checked(self, axis: Axis) -> Self:
        """Returns a copy whose options are JSON values. Raises ValueError if it does not suit the axis."""
        options = _json_values(axis, list(self.options))
        offered = options or axis.choices
        if self.control not in (None, *_CONTROLS):
            raise ValueError(f"{axis.name!r} has the control {self.control!r}; use one of {_CONTROLS}")
        if self.control and not offered:
            raise ValueError(f"the {self.control} of {axis.name!r} has nothing to offer; give it options")
        if self.control == "slider":
            if not all(isinstance(value, int | float) for value in offered or ()):
                raise ValueError(f"the slider of {axis.name!r} needs numbers as its options")
            options = sorted(offered or ())
        return replace(self, options=options)


@dataclass(frozen=True, kw_only=True)
class Form:
    """The layout of a benchmark's form on the dashboard, given as `@benchmark(form=...)`.

    Attributes:
        title: The name of its tab; by default the benchmark's.
        sections: The axes in plain sight, by heading. "preset" places the menu of presets. Other axes are
            folded away. By default there is a section of workloads and one of knobs.
        fields: A `Field` for each axis that needs more than its name and help.
        start: The values that the form opens with: a value or a list for each axis.
        preset: The preset that it opens with.
        sweeps: Values that a second button varies, one axis at a time, around those of the form.
        samples: Result files by title, which the page offers until it has a run of its own. Paths are
            relative to the benchmark's file.
        runs_commands: Its axes take commands, with which a visitor could do anything. The dashboard then
            runs it only under `headrace serve --allow-commands`.
    """

    title: str = ""
    sections: Mapping[str, Sequence[str]] = field(default_factory=dict)
    fields: Mapping[str, Field] = field(default_factory=dict)
    start: Mapping[str, Any] = field(default_factory=dict)
    preset: str | None = None
    sweeps: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    samples: Mapping[str, str | Path] = field(default_factory=dict)
    runs_commands: bool = False

    def _checked(self, axes: Mapping[str, Axis], presets: Sequence[str], folder: Path) -> Self:
        """Returns a copy of JSON values and full paths. Raises ValueError if it does not suit the axes."""
        placed = [name for names in self.sections.values() for name in names if name != "preset"]
        for name in (*placed, *self.fields, *self.start, *self.sweeps):
            if name not in axes:
                raise ValueError(f"it names {name!r}, but the axes are {', '.join(axes)}")
        for name, each in self.fields.items():
            if not isinstance(each, Field):
                raise ValueError(f"the field {name!r} must be an hr.Field(...), not {each!r:.80}")
        if self.preset not in (None, *presets):
            raise ValueError(f"it names the preset {self.preset!r}, which the benchmark does not have")
        return replace(
            self,
            sections={title: list(names) for title, names in self.sections.items()},
            fields={name: each._checked(axes[name]) for name, each in self.fields.items()},
            start={name: _json_values(axes[name], given) for name, given in self.start.items()},
            sweeps={name: _json_values(axes[name], list(given)) for name, given in self.sweeps.items()},
            samples={title: os.fspath(folder / path) for title, path in self.samples.items()},
        )


def _json_values(axis: Axis, given: Any) -> list[Any]:
    return [to_json(value) for value in axis.sweep(given)]
