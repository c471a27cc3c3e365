"""The reader of a table's column in memory, whose rows hold an image's bytes, name its file, or lack one."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import tee
from typing import Any

import numpy as np

from headrace._loading.fetch.files import FileReader
from headrace._loading.fetch.readers import Contents, Wanted
from headrace._loading.remote import Remote
from headrace._loading.samples.columns import Rows
from headrace._loading.samples.fields import ENCODED
from headrace._loading.samples.from_tables.columns import content_in
from headrace._loading.samples.from_tables.images import CellImages


class CellReader:
    def __init__(self, images: CellImages, wanted: Wanted, remote: Remote) -> None:
        self._images, self._wanted = images, wanted
        self._files = FileReader(images.named, wanted, remote)

    def read(self, batches: Iterator[Rows]) -> Generator[Contents, None, None]:
        """The rows that name files go to the reader of files, which may take them early."""
        is_named = self._images.is_named
        batches, early = tee(batches)
        named = (rows[is_named[rows]] for rows in early)
        with closing(self._files.read(rows for rows in named if len(rows))) as unread:
            for rows in batches:
                yield self._completed(rows, next(unread) if is_named[rows].any() else Contents([]))

    def _completed(self, rows: Rows, named: Contents) -> Contents:
        images, is_named = self._images, self._images.is_named[rows]
        slots, others = np.flatnonzero(is_named).tolist(), np.flatnonzero(~is_named)
        held: list[Any] = [b""] * len(rows)
        if images.cells is not None and (self._wanted.files or self._wanted.members):
            for slot, cell in zip(others.tolist(), images.cells.take(rows[others]), strict=True):
                held[slot] = content_in(cell) or b""

        def with_named(values: Any) -> list[Any]:
            merged = held.copy()
            for slot, value in zip(slots, values, strict=True):
                merged[slot] = value
            return merged

        causes = {slot: images.causes[row] for slot, row in enumerate(rows.tolist()) if row in images.causes}
        return Contents(
            with_named(named.files) if self._wanted.files else [],
            {name: with_named(named.members.get(name, ())) for name in self._wanted.members},
            causes | {slots[slot]: cause for slot, cause in named.causes.items()},
            named.member_bytes + (sum(map(len, held)) if ENCODED in self._wanted.members else 0),
        )
