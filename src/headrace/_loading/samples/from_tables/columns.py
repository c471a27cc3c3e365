"""A user's table as named columns, whichever library or file it came from. None of this needs pyarrow."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from headrace._loading.samples.columns import Names, Rows

BYTES = (bytes, bytearray, memoryview)

_ROWS_TO_SEE = 200


class Kind(Enum):
    INTEGERS = auto()
    TEXT = auto()
    FILES = auto()
    """Bytes, or Hugging Face's {bytes, path}."""
    OTHER = auto()


class Numbers(NamedTuple):
    values: NDArray[Any]
    is_null: NDArray[np.bool_]
    """For each row. Its value then means nothing."""


class Categories(NamedTuple):
    values: list[Any]
    codes: NDArray[Any]
    """For each row, a place in `values`, or -1."""
    is_ordered: bool = False


class TableColumn(Protocol):
    def __len__(self) -> int: ...

    @property
    def kind(self) -> Kind: ...

    def take(self, rows: Rows) -> list[Any]:
        """Python values, with None for a null."""

    def numbers(self) -> Numbers | None:
        """None unless it holds numbers, booleans, or arrays of them that have one shape."""

    def categories(self) -> Categories | None:
        """None unless it holds text, or is categorical."""

    def paths(self) -> Names:
        """Of a column of text or files. A row without one has an empty name."""

    def sizes(self) -> NDArray[np.int64]:
        """Of a column of files: how many bytes each row holds, or -1."""


@dataclass(frozen=True)
class Table:
    name: str
    """What a message calls it."""
    columns: Mapping[str, TableColumn]
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Of each column that Hugging Face calls a ClassLabel."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """The name itself, or else the same in another letter case."""
    return wanted if wanted in names else next((n for n in names if n.lower() == wanted.lower()), None)


def named_column(table: str, names: Sequence[str], wanted: str) -> str:
    if (found := find_column(names, wanted)) is None:
        raise ValueError(f"{table} has no column {wanted!r}, only {', '.join(names)}")
    return found


def spread(count: int, most: int = _ROWS_TO_SEE) -> Rows:
    """Some rows from all over a table."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def names_of(texts: Sequence[str]) -> Names:
    """Unlike a listed name, a cell may hold a zero, which no path can. It becomes a replacement character."""
    return Names.of([text.replace("\0", "\ufffd") for text in texts] if "\0" in "".join(texts) else texts)


@dataclass(frozen=True)
class PythonColumn:
    values: NDArray[Any]
    """Numbers of any trailing shape, or objects with None for a null."""
    declared: Categories | None = None
    """What a categorical says of itself."""

    @classmethod
    def of(cls, values: Sequence[Any]) -> "PythonColumn":
        objects = np.fromiter(values, object, len(values))
        types = set(map(type, values))
        if float in types and not all(issubclass(each, int | float | np.number) for each in types):
            # pandas leaves NaN where a text or a vector is missing.
            objects[[isinstance(each, float) and each != each for each in values]] = None
        return cls(objects)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def kind(self) -> Kind:
        if not self.values.dtype.hasobject:
            return Kind.INTEGERS if self.values.dtype.kind in "iu" and self.values.ndim == 1 else Kind.OTHER
        types = set(map(type, self.values)) - {type(None)}
        example = next((each for each in self.values if each is not None), None)
        if any(issubclass(each, BYTES) for each in types) or (
            isinstance(example, Mapping) and example.keys() in ({"bytes"}, {"bytes", "path"})
        ):
            return Kind.FILES
        if any(issubclass(each, str | os.PathLike) for each in types):
            return Kind.TEXT
        are_integers = all(issubclass(each, int | np.integer) and each is not bool for each in types)
        return Kind.INTEGERS if types and are_integers else Kind.OTHER

    def take(self, rows: Rows) -> list[Any]:
        return list(self.values[rows].tolist())

    def numbers(self) -> Numbers | None:
        if not self.values.dtype.hasobject:
            return Numbers(self.values, np.zeros(len(self), bool))
        present = [each for each in self.values.tolist() if each is not None]
        if not present or isinstance(present[0], (str, os.PathLike, Mapping, *BYTES)):
            return None
        if hasattr(present[0], "__array_interface__") and not hasattr(present[0], "dtype"):
            return None  # A PIL image, which would be decoded.
        try:
            stacked = np.array(present)
        except (ValueError, TypeError):
            return None
        if stacked.dtype.kind not in "biufc":
            return None
        if len(present) == len(self):
            return Numbers(stacked, np.zeros(len(self), bool))
        is_null = np.array([each is None for each in self.values])
        return Numbers(with_gaps(stacked, is_null), is_null)

    def categories(self) -> Categories | None:
        if self.declared or self.kind is not Kind.TEXT:
            return self.declared
        code_of: dict[str, int] = {}
        codes = [-1 if v is None else code_of.setdefault(str(v), len(code_of)) for v in self.values.tolist()]
        return Categories(list(code_of), np.array(codes))

    def paths(self) -> Names:
        return names_of([each if type(each) is str else _path_in(each) for each in self.values.tolist()])

    def sizes(self) -> NDArray[np.int64]:
        contents = map(content_in, self.values.tolist())
        return np.array([-1 if each is None else len(each) for each in contents], np.int64)


def with_gaps(present: NDArray[Any], is_null: NDArray[np.bool_]) -> NDArray[Any]:
    """The values of the rows that have one, each in its own row."""
    values = np.zeros((len(is_null), *present.shape[1:]), present.dtype)
    values[~is_null] = present
    return values


def content_in(cell: Any) -> bytes | None:
    """The file in a cell of a column of files."""
    content = cell.get("bytes") if isinstance(cell, Mapping) else cell
    return bytes(content) if isinstance(content, BYTES) else None


def _path_in(cell: Any) -> str:
    path = cell.get("path") if isinstance(cell, Mapping) else cell
    if path is None or isinstance(path, BYTES):
        return ""
    return os.fsdecode(path) if isinstance(path, os.PathLike) else str(path)
