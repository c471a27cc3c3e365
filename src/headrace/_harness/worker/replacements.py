"""Flags of the form `--axis OLD=NEW`, which change one of the values that a preset or a default gives."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from headrace._harness.api.axes import Axis


class Replacements:
    """Those among a command's flags. With nothing after the `=`, the cases that have OLD are left out."""

    def __init__(self, axes: Mapping[str, Axis], flags: Mapping[str, Sequence[str | None]]) -> None:
        """Raises ValueError for a bad value."""
        self._new_values: dict[tuple[str, str], list[Any]] = {}
        """By the axis and the `repr` of the old value."""
        self._unused: dict[tuple[str, str], str] = {}
        """The error for each that has not met its old value yet."""
        for name in flags.keys() & axes.keys():
            axis = axes[name]
            for old, new in _pairs(axis, flags[name]):
                for value in axis.parse(old):
                    self._new_values[name, repr(value)] = axis.parse(new) if new else []
                    self._unused[name, repr(value)] = (
                        f"{axis.flag}: no case has {old}, so it cannot be replaced"
                    )
        self.axes = {name for name, _ in self._new_values}
        """The axes whose flags replace values, and so do not set any."""

    def apply(self, axis: str, values: Iterable[Any]) -> list[Any]:
        """Returns the values, with the new ones in place of the old."""
        if axis not in self.axes:
            return list(values)
        result = []
        for value in values:
            self._unused.pop((axis, repr(value)), None)
            result += self._new_values.get((axis, repr(value)), [value])
        return result

    def check_all_used(self) -> None:
        if self._unused:
            raise ValueError(min(self._unused.values()))


def _pairs(axis: Axis, texts: Sequence[str | None]) -> list[tuple[str, str]]:
    """The old and new text of each replacement. None unless all are, or where `=` can be part of a value."""
    parts = [part for text in texts for part in axis.split(text or "")]
    if not all("=" in part and not _is_value(axis, part) for part in parts):
        return []
    return [(old.strip(), new.strip()) for old, _, new in (part.partition("=") for part in parts)]


def _is_value(axis: Axis, text: str) -> bool:
    try:
        axis.parse(text)
    except ValueError:
        return bool(axis.kind.types & {dict, list, Path})  # A mistyped one.
    return True
