"""The argument `fields`: what a batch holds. Any field that is not built in is a column or a member."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from headrace._loading.paths.names import Medium

LABEL, KEY, INDEX = "label", "key", "index"
ENCODED = "encoded"
"""The bytes of the image's file, whatever its extension."""

FieldNames = Sequence[str] | Mapping[str, str]

_PARSERS: dict[str, Callable[[bytes], Any]] = {"txt": lambda raw: raw.decode("utf-8-sig"), "json": json.loads}


@dataclass(frozen=True)
class Fields:
    medium: Medium
    names: tuple[str, ...]
    titles: tuple[str, ...] | None
    """The keys of a batch that is a dictionary."""

    @classmethod
    def checked(cls, fields: FieldNames, medium: Medium) -> "Fields":
        given = fields.values() if isinstance(fields, Mapping) else fields
        names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else ()
        if not names or not all(isinstance(name, str) and name.strip(".") for name in names):
            raise ValueError(
                f'fields must be a tuple or dictionary of "{medium.field}", "{LABEL}", "{KEY}", "{INDEX}", '
                f'"{ENCODED}", columns or extensions of members, not {fields!r}'
            )
        built_in = (medium.field, LABEL, KEY, ENCODED)
        names = tuple(name.lower() if name.lower() in built_in else name.removeprefix(".") for name in names)
        return cls(medium, names, tuple(fields) if isinstance(fields, Mapping) else None)

    @property
    def decodes(self) -> bool:
        return self.medium.field in self.names

    @property
    def others(self) -> tuple[str, ...]:
        """Those that may be columns or members, each once. A source's own "index" wins over the built-in."""
        built_in = (self.medium.field, LABEL, KEY, ENCODED)
        return tuple(name for name in dict.fromkeys(self.names) if name not in built_in)

    @property
    def needs_images(self) -> bool:
        """False if members alone can make a sample, as in a shard of text."""
        return self.decodes or ENCODED in self.names or set(self.others) <= {INDEX}

    def arranged(self, values: Mapping[str, Any]) -> tuple[Any, ...] | dict[str, Any]:
        """A batch, from each field's values."""
        columns = [values[name] for name in self.names]
        return tuple(columns) if self.titles is None else dict(zip(self.titles, columns, strict=True))


def checked_columns(columns: Mapping[str, str] | None) -> dict[str, str]:
    """The argument `columns`, with its fields in lower case."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping) or not all(isinstance(n, str) for n in (*columns, *columns.values())):
        raise TypeError(
            f'columns must give fields their columns, as in {{"label": "digit"}}, not {columns!r}'
        )
    return {name.lower(): column for name, column in columns.items()}


def parser_of(ending: str) -> Callable[[bytes], Any] | None:
    """None for a member that stays bytes. A parser raises ValueError or RecursionError."""
    return _PARSERS.get(ending.rpartition(".")[2])
