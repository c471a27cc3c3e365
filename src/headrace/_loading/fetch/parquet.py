"""Images or videos in a Parquet column, as Hugging Face data sets store them. A row group is a shard."""

import json
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from headrace._loading.errors import Content, DamageError, Failure, SampleError, cause_of
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.members import failure_of
from headrace._loading.fetch.reading import Item, records_of
from headrace._loading.fetch.streams import read_stream
from headrace._loading.order import ShardRange, Shards, Share, StreamShare
from headrace._loading.paths.names import Medium
from headrace._loading.remote import RemoteError
from headrace._loading.runtime import Runtime
from headrace._loading.samples.fields import ENCODED, member_fields
from headrace._loading.samples.old_catalog import NO_LABEL
from headrace._loading.samples.parquet_file import ParquetFile
from headrace._loading.samples.whole_files import WholeFile, fingerprint

_ROWS_AT_ONCE = 128
_GROUPS_AHEAD = 3


class ParquetFiles:
    def __init__(
        self,
        files: Sequence[WholeFile],
        fields: tuple[str, ...],
        medium: Medium,
        columns: Mapping[str, str],
        report: Callable[[SampleError], None],
    ) -> None:
        if not isinstance(columns, Mapping) or not all(
            isinstance(n, str) for n in (*columns, *columns.values())
        ):
            raise TypeError(
                f'columns must give fields their columns, as in {{"label": "digit"}}, not {columns!r}'
            )
        self._medium, self._fields = medium, member_fields(fields, medium)
        self._groups: list[tuple[_Table, int]] = []
        for file in files:
            try:
                table = _Table(ParquetFile(file), fields, medium, columns)
            except RemoteError:
                raise
            except (DamageError, OSError) as error:
                report(SampleError(file.name, None, cause_of(error)))
                continue
            if self._groups and table.classes != (first := self._groups[0][0]).classes:
                raise ValueError(f"{file.name} has other classes than {first.name}, so their labels differ")
            self._groups += ((table, group) for group in range(len(table.parquet.sizes)))
        self._sizes = np.array([table.parquet.sizes[group] for table, group in self._groups], np.intp)
        self.shards = Shards(self._sizes, lambda: 1)
        self.count = int(self._sizes.sum())
        if not self.count:
            raise ValueError(f"the source holds no {medium.noun}s that can be read")
        self.classes = self._groups[0][0].classes
        self.identity = {"samples": self.count, "data": fingerprint(files, self._sizes.tolist())}
        self.identity["files"] = fingerprint([], [table.parquet.checksum for table, _ in self._groups])
        self._firsts = np.cumsum(self._sizes) - self._sizes

    def settle_count(self) -> None:
        """It is known."""

    def read(self, share: Share, size: int, files: bool, runtime: Runtime) -> Generator[Fetched, None, None]:
        assert isinstance(share, StreamShare)
        read = partial(self._items, files=files or ENCODED in self._fields, runtime=runtime)
        return read_stream(share, read, size, partial(records_of, fields=self._fields, parse=False), runtime)

    def _items(
        self, stretches: Iterable[ShardRange], files: bool, runtime: Runtime
    ) -> Generator[Item, None, None]:
        """Other threads open the next row groups, which is when a remote one is fetched."""
        threads = runtime.threads("parquet", _GROUPS_AHEAD)
        groups = (self._rows(stretch, files) for stretch in stretches)
        unopened = ((threads.start(partial(next, rows)), rows) for rows in groups)
        opened = deque(islice(unopened, _GROUPS_AHEAD))
        try:
            while opened:
                first, rest = opened.popleft()
                yield threads.result(first)
                opened.extend(islice(unopened, 1))
                with closing(rest):
                    yield from rest
        finally:
            for task, _ in opened:
                threads.cancel(task)

    def _rows(self, stretch: ShardRange, files: bool) -> Generator[Item, None, None]:
        (table, group), row, stop = self._groups[stretch.shard], stretch.start, stretch.stop
        first, above = int(self._firsts[stretch.shard]), sum(table.parquet.sizes[:group])
        assert stop is not None

        def item(file: Content, label: int | None, key: str | None, values: dict[str, Any]) -> Item:
            members = [file if field == ENCODED else values.get(field) for field in self._fields]
            key = key or f"{table.name.rpartition('/')[2]}/{above + row}"
            label = NO_LABEL if label is None else label
            return Item(first + row, file, members, label, key, table.name, f"row {above + row}")

        failure = Failure("its row group has fewer rows than it says")
        try:
            with closing(table.rows(group, files)) as rows:
                for values in islice(rows, row, stop):
                    cell = values.get(self._medium.field)
                    file, path = (cell["bytes"], cell.get("path")) if isinstance(cell, dict) else (cell, None)
                    file = b"" if not files else _absent(self._medium, path) if file is None else file
                    yield item(file, values.get("label"), str(values.get("key", path or "")), values)
                    row += 1
        except RemoteError:
            raise
        except (DamageError, OSError) as error:
            failure = failure_of(error)
        while row < stop:
            yield item(failure, None, None, {})
            row += 1


class _Table:
    """One file, and the column of each field."""

    def __init__(
        self, parquet: ParquetFile, fields: tuple[str, ...], medium: Medium, given: Mapping[str, str]
    ) -> None:
        self.parquet, self.name = parquet, parquet.file.name
        self._medium, self._given = medium, {field.lower(): column for field, column in given.items()}
        schema, class_names = parquet.schema, _class_names(parquet.schema)
        self._columns = {f: self._named(f) for f in member_fields(fields, medium) if f != ENCODED}
        self._wants_keys = "key" in fields
        if self._wants_keys and "key" in self._given:
            self._columns["key"] = self._named("key")
        media = self._choose(medium.field, [column.name for column in schema if _holds_files(column.type)])
        if media is None or not _holds_files(schema.field(media).type):
            raise ValueError(f"{self.name} has no column of {medium.noun} files among {schema.names}")
        self._columns[medium.field] = media
        labelled = list(class_names) or [name for name in schema.names if name.lower() == "labels"]
        label = self._choose("label", labelled) if "label" in fields else None
        if label is not None:
            if not (pa.types.is_integer(kind := schema.field(label).type) or pa.types.is_null(kind)):
                raise ValueError(
                    f"{self.name}: the column {label} holds {kind}, not class numbers; take it as it is with "
                    f'fields=("{medium.field}", "target") and columns={{"target": "{label}"}}'
                )
            self._columns["label"] = label
        self.classes = class_names.get(label or "label", [])

    def rows(self, group: int, files: bool) -> Generator[dict[str, Any], None, None]:
        """By field."""
        columns = {
            f: c for f, c in self._columns.items() if f != self._medium.field or files or self._wants_keys
        }
        if not columns:
            yield from ({} for _ in range(self.parquet.sizes[group]))
            return
        names = list(dict.fromkeys(columns.values()))
        with self.parquet.open(
            [chunk for name in names for chunk in self.parquet.chunks(group, name)]
        ) as reader:
            for batch in reader.iter_batches(_ROWS_AT_ONCE, [group], names, use_threads=False):
                for row in batch.to_pylist():
                    yield {field: row[column] for field, column in columns.items()}

    def _named(self, field: str) -> str:
        wanted, names = self._given.get(field, field), self.parquet.schema.names
        if found := [name for name in names if name == wanted] or [n for n in names if n.lower() == wanted]:
            return str(found[0])
        raise ValueError(f"{self.name} has no column {wanted!r}, only {', '.join(names)}")

    def _choose(self, field: str, candidates: list[str]) -> str | None:
        if field in self._given or field in map(str.lower, self.parquet.schema.names):
            return self._named(field)
        if len(candidates) > 1:
            raise ValueError(
                f"{self.name}: the {field} could be {' or '.join(candidates)}; "
                f'choose with columns={{"{field}": "{candidates[0]}"}}'
            )
        return next(iter(candidates), None)


def _holds_files(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
        kind = kind.field("bytes").type
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind))


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Of each column that Hugging Face's metadata calls a ClassLabel."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: list(feature["names"])
            for column, feature in features.items()
            if column in schema.names and isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}


def _absent(medium: Medium, path: str | None) -> Failure:
    return Failure(f"it holds only the path {path}, not the file" if path else f"its {medium.noun} is null")
