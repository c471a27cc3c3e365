"""What a format has to provide, and the pieces in which its rows travel."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from headrace._loading.errors import SampleError
from headrace._loading.samples.tables.arrays import MISFITS, stored
from headrace._loading.samples.tables.columns import Content
from headrace._loading.samples.whole_files import WholeFile

Dtypes = Mapping[str, np.dtype[Any]]
Conversion = Callable[[pa.Array], NDArray[Any]]


@dataclass(frozen=True)
class Piece:
    """Neighbouring rows. Bad ones keep their turn, so that they move no other row in the order."""

    count: int
    columns: list[NDArray[Any]]
    """Of the good rows. Parquet's text is still an Arrow array."""
    errors: dict[int, SampleError]

    @classmethod
    def lost(cls, count: int, dtypes: Dtypes, error: SampleError) -> "Piece":
        nothing = [np.empty(0, stored(dtype)) for dtype in dtypes.values()]
        return cls(count, nothing, dict.fromkeys(range(count), error))


class Table(Protocol):
    """One file. Making it reads whatever is needed to know its rows and columns."""

    file: WholeFile
    names: list[str]
    contents: dict[str, Content]
    """Of the columns that are wanted."""
    sizes: list[int]
    """The rows in each of its shards."""
    checksum: int
    """Tells it from another file of the same name and size."""
    decoded_bytes: int
    """About what all its rows take in memory, with the columns that are not wanted."""
    open_bytes: int
    """About what reading all columns of one shard takes, `sparing`."""

    def part(self, shard: int) -> str | None:
        """What an error calls the shard."""

    def read(
        self, shard: int, start: int, stop: int, dtypes: Dtypes, sparing: bool
    ) -> Generator[Piece, None, None]:
        """With `sparing` it holds as little as it can, since many shards are read at once."""


def converted_piece(
    columns: Mapping[str, tuple[pa.Array, Conversion]],
    dtypes: Dtypes,
    rows: Sequence[int] | NDArray[np.intp],
    causes: dict[int, str],
    error: Callable[[int, str], SampleError],
) -> Piece:
    """The arrays hold `rows`, and `causes` are those of the piece's other rows."""
    count = len(rows) + len(causes)
    try:
        arrays = [convert(array) for array, convert in columns.values()]
    except MISFITS:
        good = np.ones(len(rows), bool)
        for name, (array, convert) in columns.items():
            for at in _misfits(array, convert, 0):
                good[at] = False
                causes.setdefault(int(rows[at]), _misfit(name, array[at], dtypes[name]))
        arrays = [
            convert(array.filter(good)) if good.any() else np.empty(0, stored(dtypes[name]))
            for name, (array, convert) in columns.items()
        ]
    return Piece(count, arrays, {row: error(row, cause) for row, cause in causes.items()})


def _misfits(array: pa.Array, convert: Conversion, first: int) -> Iterator[int]:
    try:
        convert(array)
    except MISFITS:
        if half := len(array) // 2:
            yield from _misfits(array[:half], convert, first)
            yield from _misfits(array[half:], convert, first + half)
        elif len(array):
            yield first


def _misfit(name: str, value: pa.Scalar, dtype: np.dtype[Any]) -> str:
    try:
        shown = repr(value.as_py())[:60] if value.is_valid else "a null"
    except UnicodeDecodeError:
        return f"column {name!r} has bytes that are not UTF-8"
    return f"column {name!r} has {shown}, which does not fit {dtype}"
