"""`Note`: a sentence with the facts that it states. Workers import this, so it needs no other package."""

import json
import os
from collections.abc import Mapping
from typing import Any, Self


class Note(str):
    """A sentence for people, with a `kind` and named `values` for programs, which then need not read it.

    It is a string, and is accepted wherever a benchmark gives a note, a caveat or a reason. A case's rows
    have its values under `facts`. A note of a `prepare` or `conclude` hook holds for every workload, unless a
    value is named after a workload axis, as in `size=size`.

    Args:
        kind: What it is about, such as "different_work". It stays the same when the wording changes.
        values: What JSON can hold, paths, and NumPy's numbers.
    """

    kind: str
    values: dict[str, Any]

    def __new__(cls, text: str, /, *, kind: str, **values: object) -> Self:
        if not (isinstance(kind, str) and kind):
            raise ValueError(f'the kind of a note is a name such as "different_work", not {kind!r}')
        note = super().__new__(cls, text)
        note.kind, note.values = kind, storable(values)
        return note

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (str(self),), {"kind": self.kind}

    def holds_for(self, workload: Mapping[str, Any]) -> bool:
        """Whether each value that is named after one of the workload's axes equals that axis's value."""
        return all(workload.get(name, value) == value for name, value in self.values.items())


def with_kind(text: object, kind: str) -> Note:
    """Gives a plain sentence a kind. A note keeps its own."""
    return text if isinstance(text, Note) else Note(str(text), kind=kind)


def to_json(text: object) -> str | dict[str, Any]:
    """A sentence as messages and result files hold it: an object for a note, and otherwise a string."""
    if isinstance(text, Note):
        return {"text": str(text), "kind": text.kind, "values": text.values}
    return str(text)


def from_json(stored: object) -> str:
    """Undoes `to_json`. Raises ValueError for anything that it does not write."""
    match stored:
        case str():
            return stored
        case {"text": str(text), "kind": str(kind), "values": dict(values)}:
            note = Note(text, kind=kind)
            note.values = storable(values)
            return note
    raise ValueError("expected a string, or an object with text, kind and values")


def storable(values: Mapping[str, object]) -> dict[str, Any]:
    """The values as a result file will give them back. Raises ValueError for one that it cannot hold."""
    stored = {}
    for name, value in values.items():
        try:
            stored[name] = json.loads(json.dumps(value, allow_nan=False, default=_plain))
        except (TypeError, ValueError):
            raise ValueError(
                f"{name}={value!r} cannot be stored; give a finite number, a text, or lists of them"
            ) from None
    return stored


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays.
        return value.tolist()
    raise TypeError
