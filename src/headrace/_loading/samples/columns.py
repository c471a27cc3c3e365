"""A column has one value for each sample. Numbers are a NumPy array, and anything else has a `take`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from headrace._loading.paths.names import path_bytes

Rows = NDArray[np.intp]
"""Places in a catalog."""

Values = NDArray[Any] | list[Any]

_Value = TypeVar("_Value")


class Objects(Protocol):
    def __len__(self) -> int: ...

    def take(self, rows: Rows) -> Values: ...


Column = NDArray[Any] | Objects


def take(column: Column, rows: Rows) -> Values:
    """A copy, which the caller may change."""
    return column.take(rows, axis=0) if isinstance(column, np.ndarray) else column.take(rows)


def numbered(values: Sequence[_Value]) -> tuple[NDArray[np.intp], list[_Value]]:
    """The distinct values as they first come, after each value's place among those."""
    distinct = list(dict.fromkeys(values))
    place_of = dict(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(place_of.__getitem__, values), np.intp, len(values)), distinct


@dataclass(frozen=True)
class Names:
    """Paths, packed into one string of bytes: 8 bytes each beside their text."""

    text: bytes
    bounds: NDArray[np.int64]
    """Where each starts, and at last where the text ends."""

    @classmethod
    def of(cls, names: Sequence[str]) -> "Names":
        joined = path_bytes("\0".join([*names, ""]))  # No path holds a zero.
        ends = np.flatnonzero(np.frombuffer(joined, np.uint8) == 0) - np.arange(len(names))
        return cls(joined.replace(b"\0", b""), np.concatenate([[0], ends]))

    @classmethod
    def joined(cls, parts: Iterable["Names"]) -> "Names":
        parts = list(parts)
        lengths = np.concatenate([[0], *(np.diff(part.bounds) for part in parts)])
        return cls(b"".join(part.text for part in parts), np.cumsum(lengths))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def encoded(self, rows: Rows) -> list[bytes]:
        text, starts, ends = self.text, self.bounds.take(rows).tolist(), self.bounds.take(rows + 1).tolist()
        return [text[start:end] for start, end in zip(starts, ends, strict=True)]

    def take(self, rows: Rows) -> list[str]:
        return os.fsdecode(b"\0".join(self.encoded(rows))).split("\0") if len(rows) else []
