"""The argument `fields`: what a batch holds. Any field that is not built in is a column or a member."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from headrace._loading.paths.names import IMAGES, Medium
from headrace._loading.samples.targets import Mask, Target

LABEL, KEY, INDEX = "label", "key", "index"
ENCODED = "encoded"
"""The bytes of the image's file, whatever its extension."""

SIZE, MATRIX = "size", "matrix"
GEOMETRY = (SIZE, MATRIX)
"""These come from decoding the image, unless the source has a column or member of the name."""

FieldNames = Sequence[str | Target] | Mapping[str, str | Target]

_PARSERS: dict[str, Callable[[bytes], Any]] = {"txt": lambda raw: raw.decode("utf-8-sig"), "json": json.loads}


@dataclass(frozen=True)
class Fields:
    medium: Medium
    entries: tuple[str | Target, ...]
    titles: tuple[str, ...] | None
    """The keys of a batch that is a dictionary."""

    @classmethod
    def checked(cls, fields: FieldNames, medium: Medium) -> "Fields":
        given = fields.values() if isinstance(fields, Mapping) else fields
        entries = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else ()
        names = [each for each in entries if not isinstance(each, Target)]
        if not entries or not all(isinstance(name, str) and name.strip(".") for name in names):
            raise ValueError(
                f'fields must be a tuple or dictionary of "{medium.field}", "{LABEL}", "{KEY}", "{INDEX}", '
                f'"{ENCODED}", columns or extensions of members, not {fields!r}'
            )
        built_in = (medium.field, LABEL, KEY, ENCODED)
        entries = tuple(each if isinstance(each, Target) else _spelt(each, built_in) for each in entries)
        for target in (each for each in entries if isinstance(each, Target)):
            if medium != IMAGES:
                raise ValueError(
                    f"{target} follows only images; name it as {target.name!r} to get it as it is"
                )
            if medium.field not in entries:
                raise ValueError(f'{target} follows the image, so fields must hold "{medium.field}" too')
            if target.name.lower() in built_in:
                raise ValueError(
                    f"{target} has the name of a built-in field; call it otherwise, and say which column "
                    f'that means, as in columns={{"target": "{target.name}"}}'
                )
        return cls(medium, entries, tuple(fields) if isinstance(fields, Mapping) else None)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(each if isinstance(each, str) else each.name for each in self.entries)

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        """Each once."""
        return tuple(each for each in dict.fromkeys(self.entries) if isinstance(each, Target))

    @cached_property
    def masks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.name for each in self.targets if isinstance(each, Mask)))

    def can_compute(self, name: str) -> bool:
        """Whether decoding gives that field, if the source lacks it."""
        return name in GEOMETRY and name in self.entries and self.decodes and self.medium == IMAGES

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

    def arranged(self, values: Mapping[Any, Any]) -> tuple[Any, ...] | dict[str, Any]:
        """A batch, from each field's values."""
        columns = [values[each] for each in self.entries]
        return tuple(columns) if self.titles is None else dict(zip(self.titles, columns, strict=True))

    def with_media(self, batch: Any, change: Callable[[Any], Any]) -> tuple[Any, ...] | dict[str, Any]:
        """The batch, with its images or videos changed."""
        values = dict(zip(self.entries, batch if self.titles is None else batch.values(), strict=True))
        if self.decodes:
            values[self.medium.field] = change(values[self.medium.field])
        return self.arranged(values)


def _spelt(name: str, built_in: Sequence[str]) -> str:
    return name.lower() if name.lower() in built_in else name.removeprefix(".")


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
