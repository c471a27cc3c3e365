"""Images or videos in a column of Parquet files, as Hugging Face stores them. A row group is a shard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.remote import Address
from headrace._loading.samples.columns import Names, Rows
from headrace._loading.samples.from_tables.columns import find_column
from headrace._loading.samples.from_tables.images import digest_of
from headrace._loading.samples.whole_files import LocalFile


@dataclass(frozen=True)
class ImageFile:
    """One of the files, as it was at the scan."""

    name: str
    place: LocalFile | Address
    metadata: Any
    """Its footer, as pyarrow holds it."""
    image_column: str
    root: str
    """Where the path starts from, in a row that holds only that."""


@dataclass(frozen=True)
class RowGroups:
    """Arrays with an entry for each."""

    file: NDArray[np.intp]
    number: NDArray[np.intp]
    """Within its file."""
    first: Rows
    """Its first row in the catalog."""
    first_in_file: NDArray[np.intp]
    size: NDArray[np.intp]

    @classmethod
    def of(cls, sizes_by_file: Sequence[Sequence[int]]) -> "RowGroups":
        counts = list(map(len, sizes_by_file))
        size = np.array([size for sizes in sizes_by_file for size in sizes], np.intp)
        file, first = np.repeat(np.arange(len(counts)), counts), size.cumsum() - size
        leader = file.searchsorted(file)
        return cls(file, np.arange(len(size)) - leader, first, first - first[leader], size)

    def holding(self, rows: Rows) -> NDArray[np.intp]:
        return self.first.searchsorted(rows, side="right") - 1


@dataclass(frozen=True)
class ParquetImages:
    noun: str
    files: Sequence[ImageFile]
    groups: RowGroups
    given_keys: Names | None
    """Where there is none, or it is empty, the key is the file's name and the row."""
    dtypes: Mapping[str, np.dtype[Any] | None]
    """Of each column that can stream along. None for one that comes as Python values."""
    whole_fingerprint: str
    footers_fingerprint: str
    """Tells files apart that have the same names and sizes. A state holds it as "files"."""

    def __len__(self) -> int:
        return int(self.groups.size.sum())

    @property
    def members(self) -> Sequence[str]:
        return list(self.dtypes)

    def member_named(self, name: str) -> str | None:
        return find_column(self.members, name)

    def keys(self, rows: Rows) -> list[str]:
        given = [""] * len(rows) if self.given_keys is None else self.given_keys.take(rows)
        if all(given):
            return given
        return [
            key or f"{file.name.rpartition('/')[2]}/{row}"
            for key, (file, row) in zip(given, self._rows_in_files(rows), strict=True)
        ]

    def place(self, row: int) -> tuple[str, str | None]:
        [(file, row)] = self._rows_in_files(np.array([row]))
        return file.name, f"row {row}"

    def fingerprint(self, rows: Rows, labels: NDArray[Any] | None) -> str:
        if np.array_equal(rows, np.arange(len(self))):
            return self.whole_fingerprint
        return digest_of(self.whole_fingerprint.encode(), rows.astype("<i8"))

    def _rows_in_files(self, rows: Rows) -> list[tuple[ImageFile, int]]:
        groups = self.groups.holding(rows)
        within = rows - self.groups.first[groups] + self.groups.first_in_file[groups]
        files = (self.files[number] for number in self.groups.file[groups].tolist())
        return list(zip(files, within.tolist(), strict=True))
