"""The kinds of `Images` that only a table gives, apart from Parquet's."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.samples.columns import Names, Objects, Rows
from headrace._loading.samples.file_images import FileImages


@dataclass(frozen=True)
class KeyedImages(FileImages):
    """Files whose keys are not their names: a URL has secrets, say, or a column holds the keys."""

    given_keys: Names = field(kw_only=True)

    def keys(self, rows: Rows) -> list[str]:
        return self.given_keys.take(rows)

    def fingerprint(self, rows: Rows, labels: NDArray[Any] | None) -> str:
        """By the keys, since a signed URL changes from day to day."""
        return digest_of(b"\0".join(self.given_keys.encoded(rows)), labels)


@dataclass(frozen=True)
class CellImages:
    """A column in memory in which not every row names a file: some hold its bytes, or hold nothing."""

    table: str
    """What a message calls it."""
    named: FileImages
    """Has every row, but only those that are `is_named` can be read from it."""
    is_named: NDArray[np.bool_]
    cells: Objects | None
    """None if no row holds bytes."""
    sizes: NDArray[np.int64] | None
    causes: Mapping[int, str]
    """By row, why it has no image."""

    def __len__(self) -> int:
        return len(self.named)

    @property
    def members(self) -> Sequence[str]:
        return ()

    def member_named(self, name: str) -> str | None:
        return self.named.member_named(name) if self.cells is None else None

    def keys(self, rows: Rows) -> list[str]:
        return [key or str(row) for key, row in zip(self.named.keys(rows), rows.tolist(), strict=True)]

    def place(self, row: int) -> tuple[str, str | None]:
        return self.named.place(row) if self.is_named[row] else (self.table, f"row {row}")

    def fingerprint(self, rows: Rows, labels: NDArray[Any] | None) -> str:
        sizes = None if self.sizes is None else self.sizes[rows]
        return digest_of("\0".join(self.keys(rows)).encode(errors="surrogateescape"), sizes, labels)


def digest_of(text: bytes, *arrays: NDArray[Any] | None) -> str:
    digest = hashlib.blake2b(text, digest_size=8)
    for array in arrays:
        digest.update(b"" if array is None else array.tobytes())
    return digest.hexdigest()
