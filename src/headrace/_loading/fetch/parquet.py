"""Streams the rows of Parquet files that hold the images. Many row groups may be open at once."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from headrace._loading.errors import Content, DamageError, Failure, cause_of
from headrace._loading.fetch.members import separated
from headrace._loading.fetch.named import read_named
from headrace._loading.fetch.readers import Contents, Part, Streaming, Wanted
from headrace._loading.remote import Remote, RemoteError
from headrace._loading.samples.columns import Rows, Values, take
from headrace._loading.samples.fields import ENCODED
from headrace._loading.samples.from_tables.arrow import ArrowColumn
from headrace._loading.samples.from_tables.catalog import as_field
from headrace._loading.samples.from_tables.columns import find_column
from headrace._loading.samples.from_tables.parquet_images import ImageFile, ParquetImages
from headrace._loading.samples.tables.parquet_file import ParquetFile
from headrace._loading.samples.whole_files import LocalFile

_BATCH_BYTES = 1 << 18
_BUFFER_BYTES = 1 << 20
_PAGE_ROWS = 1024  # Writers look at the size of a page only this often, so a page of images can be huge.
_PAGES_HELD = 3  # Arrow keeps one as it is stored, one unpacked, and the first as a dictionary.
_REMOTE_WHOLE_BYTES = 128 << 20
_GROUPS_AHEAD = 3


class ParquetReader:
    def __init__(self, images: ParquetImages, wanted: Wanted, remote: Remote) -> None:
        self._images, self._wanted, self._remote = images, wanted, remote
        self._reads_files = wanted.files or ENCODED in wanted.members
        self._opened: dict[int, ParquetFile] = {}
        remote.admit({name for file in images.files for name in (file.name, file.root)})

    def streaming(self, rows: Rows) -> Streaming:
        groups = self._images.groups.holding(rows)
        used = np.flatnonzero(np.bincount(groups)).tolist()
        sizes = [self._stored_bytes(group) for group in used]
        return Streaming(
            np.diff(groups, prepend=-1) != 0,
            max(sum(sizes) // int(self._images.groups.size[used].sum()), 1),
            max(map(self._open_bytes, used, sizes)),
            all(isinstance(file.place, LocalFile) for file in self._images.files),
            can_split=True,
        )

    def stream(self, runs: Iterable[Rows]) -> Generator[Part, None, None]:
        groups = (self._parts(run) for run in runs if len(run))
        if all(isinstance(file.place, LocalFile) for file in self._images.files):
            for parts in groups:
                yield from parts
            return
        # Other threads fetch the next row groups, by asking for their first rows.
        threads = self._remote.runtime.threads("parquet", _GROUPS_AHEAD)
        unopened = ((threads.start(partial(next, parts)), parts) for parts in groups)
        opened = deque(islice(unopened, _GROUPS_AHEAD))
        try:
            while opened:
                first, rest = opened.popleft()
                yield threads.result(first)
                opened.extend(islice(unopened, 1))
                yield from rest
        finally:
            for task, _ in opened:
                threads.cancel(task)

    def gather(self, parts: list[Part]) -> Contents:
        files, causes = separated([part.file for part in parts])
        members = {
            name: self._stacked(name, [part.members[place] for part in parts], causes)
            for place, name in enumerate(self._wanted.members)
        }
        size = sum(len(v) for values in members.values() for v in values if isinstance(v, bytes))
        return Contents(files if self._wanted.files else [], members, causes, size)

    def _stacked(self, name: str, values: list[Any], causes: dict[int, str]) -> Values:
        if name == ENCODED:
            return [value or b"" for value in values]
        if (dtype := self._images.dtypes[name]) is None:
            return values
        example = next((value for value in values if value is not None), 0)
        stacked = np.zeros((len(values), *np.shape(example)), dtype)
        for slot, value in enumerate(values):
            if value is None or np.shape(value) != stacked.shape[1:]:
                causes.setdefault(slot, f"its value in the column {name} is null, or of another shape")
            else:
                stacked[slot] = value
        return stacked

    def _parts(self, run: Rows) -> Generator[Part, None, None]:
        group, given = int(self._images.groups.holding(run[:1])[0]), 0
        failure = Failure("its row group has fewer rows than it says")
        try:
            with closing(self._read(group, run - self._images.groups.first[group])) as pieces:
                for piece in pieces:
                    while piece:  # What has been given is let go.
                        given += 1
                        yield piece.popleft()
        except RemoteError:
            raise
        except (DamageError, OSError) as error:
            failure = Failure(cause_of(error))
        yield from [Part(failure, [None] * len(self._wanted.members))] * (len(run) - given)

    def _read(self, group: int, rows: Rows) -> Generator[deque[Part], None, None]:
        """`rows` count from the start of the row group."""
        groups = self._images.groups
        file, number = self._images.files[groups.file[group]], int(groups.number[group])
        if not self._reads_files and not self._wanted.members:
            yield deque([Part(b"", ())] * len(rows))
            return
        parquet, size = self._parquet(int(groups.file[group])), self._stored_bytes(group)
        columns = {name: find_column(parquet.schema.names, name) for name in self._wanted.members}
        if lacking := [name for name, column in columns.items() if column is None and name != ENCODED]:
            raise DamageError(f"its file has no column {lacking[0]!r}")
        names = [str(column) for name, column in columns.items() if name != ENCODED]
        names = list(dict.fromkeys([file.image_column] * self._reads_files + names))
        is_whole = self._is_read_whole(group, size)
        held: deque[Part] = deque()
        chunks = [chunk for name in names for chunk in parquet.chunks(number, name)]
        with parquet.open(chunks, by_page=not is_whole) as reader:
            step, start = max(_BATCH_BYTES * int(groups.size[group]) // max(size, 1), 1), 0
            for batch in reader.iter_batches(min(step, _PAGE_ROWS), [number], names, use_threads=False):
                low, high = rows.searchsorted([start, start + len(batch)])
                if low < high:
                    held.extend(self._parts_of(batch, rows[low:high] - start, file, columns))
                if not is_whole:
                    yield held
                if high == len(rows):
                    break
                start += len(batch)
        del reader, batch
        yield held

    def _parts_of(
        self, batch: pa.RecordBatch, rows: Rows, file: ImageFile, columns: dict[str, str | None]
    ) -> Iterator[Part]:
        files: list[Content] = [b""] * len(rows)
        if self._reads_files:
            cells = batch.column(file.image_column).to_pylist()
            files = [self._content(cells[row], file) for row in rows.tolist()]
        members: list[Any] = []
        for name, column in columns.items():
            if name == ENCODED:
                members.append([each if isinstance(each, bytes) else None for each in files])
            elif self._images.dtypes[name] is None:
                members.append(ArrowColumn.of(batch.column(column)).take(rows))
            else:
                members.append(take(as_field(ArrowColumn.of(batch.column(column))), rows))
        return map(Part, files, zip(*members, strict=True) if members else [()] * len(rows))

    def _content(self, cell: Any, file: ImageFile) -> Content:
        content, path = (cell["bytes"], cell.get("path")) if isinstance(cell, dict) else (cell, None)
        if content is not None:
            return content  # type: ignore[no-any-return]
        return (
            read_named(path, file.root, self._remote) if path else Failure(f"its {self._images.noun} is null")
        )

    def _parquet(self, number: int) -> ParquetFile:
        if number not in self._opened:
            place, metadata = self._images.files[number].place, self._images.files[number].metadata
            file = place if isinstance(place, LocalFile) else self._remote.file(place)
            self._opened[number] = ParquetFile(file, metadata)
        return self._opened[number]

    def _stored_bytes(self, group: int) -> int:
        """Of all its columns, unpacked."""
        groups = self._images.groups
        return int(
            self._images.files[groups.file[group]].metadata.row_group(groups.number[group]).total_byte_size
        )

    def _paged_bytes(self, group: int, size: int) -> int:
        page = max(size * _PAGE_ROWS // max(int(self._images.groups.size[group]), 1), _BUFFER_BYTES)
        return _PAGES_HELD * page + _BUFFER_BYTES

    def _is_read_whole(self, group: int, size: int) -> bool:
        """Where its rows take less memory than reading it by the page would, or one request can fetch it."""
        is_local = isinstance(self._images.files[self._images.groups.file[group]].place, LocalFile)
        return size <= max(self._paged_bytes(group, size), 0 if is_local else _REMOTE_WHOLE_BYTES)

    def _open_bytes(self, group: int, size: int) -> int:
        return size if self._is_read_whole(group, size) else self._paged_bytes(group, size)
