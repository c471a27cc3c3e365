"""The catalog of Parquet files that hold the images. Only their footers, labels and keys are read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace._loading.errors import DamageError, SampleError, cause_of
from headrace._loading.remote import RemoteError
from headrace._loading.remote.read_ahead import fetchers
from headrace._loading.samples.catalog import Catalog, Roots
from headrace._loading.samples.from_tables.arrow import ArrowColumn, class_names_in, dtype_of, kind_of
from headrace._loading.samples.from_tables.catalog import (
    as_field,
    asked_columns,
    joined_column,
    keys_in,
    only_image_column,
    stated_image_column,
)
from headrace._loading.samples.from_tables.columns import Kind, TableColumn, find_column, named_column
from headrace._loading.samples.from_tables.labels import label_column, labels_in, without_label
from headrace._loading.samples.from_tables.parquet_images import ImageFile, ParquetImages, RowGroups
from headrace._loading.samples.from_tables.paths import root_of
from headrace._loading.samples.labels import Labels
from headrace._loading.samples.request import Request
from headrace._loading.samples.tables.parquet_file import ParquetFile
from headrace._loading.samples.tables.partitions import partition_columns
from headrace._loading.samples.whole_files import LocalFile, WholeFile, fingerprint

_Result = TypeVar("_Result")


def streamed_catalog(files: Sequence[WholeFile], sources: list[str], request: Request) -> Catalog | None:
    """None if the files hold only the images' paths."""
    is_local = all(isinstance(file, LocalFile) for file in files)
    opened = _each([partial(ParquetFile, file) for file in files], is_local, request)
    problems = [
        SampleError(f.name, None, p) for f, p in zip(files, opened, strict=True) if isinstance(p, str)
    ]
    parquets = [each for each in opened if isinstance(each, ParquetFile)]
    if not any(sum(parquet.sizes) for parquet in parquets):
        damage = f"; {problems[0].path}: {problems[0].cause}" if problems else ""
        raise ValueError(f"the source holds no {request.medium.noun}s that can be read{damage}")
    if not any(_holds_bytes(parquet, request) for parquet in parquets):
        return None
    partitions = partition_columns(sources, [parquet.file.name for parquet in parquets])
    parts = [
        _Part(parquet, {name: values[number] for name, values in partitions.items()}, request)
        for number, parquet in enumerate(parquets)
    ]
    first, groups = parts[0], RowGroups.of([parquet.sizes for parquet in parquets])
    if other := next((part for part in parts if part.classes != first.classes), None):
        raise ValueError(f"{other.name} has other classes than {first.name}, so their labels differ")
    reads_labels = (is_local or request.needs_labels) and any(part.label for part in parts)
    reads_keys = (is_local or request.needs_keys) and any(part.key for part in parts)
    label_cells, key_cells, damage_by_row = _read_small_columns(
        parts, reads_labels, reads_keys, is_local, request
    )
    if label_cells is not None:
        labelled = next(part for part in parts if part.label)
        labels = labels_in(labelled.name, str(labelled.label), label_cells, first.classes)
        labels = replace(
            labels, missing={**labels.missing, **damage_by_row} if labels.values is not None else {}
        )
    elif first.label:
        labels = Labels(classes=tuple(first.classes or ()))
    else:
        labels = without_label(first.name, first.kinds(), first.class_names, request)
    images = ParquetImages(
        request.medium.noun,
        [part.described(request) for part in parts],
        groups,
        None if key_cells is None else keys_in(key_cells),
        {name: _dtype(parquets, name) for name in first.parquet.schema.names},
        fingerprint(files, groups.size.tolist()),
        fingerprint([], [parquet.checksum for parquet in parquets for _ in parquet.sizes]),
    )
    for part in parts:
        asked_columns(part.name, part.names, lambda _: None, request)
    file_of_row = np.repeat(groups.file, groups.size)
    columns = {
        name: as_field(ArrowColumn.of(values.take(file_of_row)))
        for name, values in partitions.items()
        if name not in images.dtypes
    }
    place = first.name if len(files) == 1 else f"{first.name} (with {len(files) - 1:,} more)"
    roots = Roots.of_runs([file.root for file in images.files], [sum(each.sizes) for each in parquets])
    return Catalog(images, request.medium, place, labels, columns, request.columns, problems, roots=roots)


class _Part:
    """One file, and which of its columns are the image, the label and the key."""

    def __init__(self, parquet: ParquetFile, partitions: dict[str, pa.Scalar], request: Request) -> None:
        self.parquet, self.name, schema = parquet, parquet.file.name, parquet.schema
        self._partitions = {name: value for name, value in partitions.items() if name not in schema.names}
        self.names = [*schema.names, *self._partitions]
        if (image := _image_column(parquet, request)) is None:
            raise ValueError(f"{self.name} has no column of {request.medium.noun} files among {schema.names}")
        self._image, self.class_names = image, class_names_in(schema)
        self.label = label_column(self.name, self.names, self.class_names, request)
        self.classes = self.class_names.get(self.label or "")
        kind = schema.field(image).type
        self.key: tuple[str, ...] = ()
        """A column, and perhaps a field within it."""
        if "key" in request.columns:
            self.key = (named_column(self.name, self.names, request.columns["key"]),)
        elif pa.types.is_struct(kind) and kind.get_field_index("path") >= 0:
            self.key = (image, "path")

    def kinds(self) -> dict[str, Kind]:
        types = {field.name: field.type for field in self.parquet.schema}
        types |= {name: value.type for name, value in self._partitions.items()}
        return {name: kind_of(kind) for name, kind in types.items()}

    def described(self, request: Request) -> ImageFile:
        file = self.parquet.file
        place = file if isinstance(file, LocalFile) else file.address
        return ImageFile(self.name, place, self.parquet.metadata, self._image, root_of(file, request))

    def read(self, group: int, columns: list[tuple[str, ...]]) -> list[Any]:
        """Of one row group. An empty path of names gives nulls."""
        size = self.parquet.sizes[group]
        stored = {".".join(path): path for path in columns if path and path[0] not in self._partitions}
        if stored:
            chunks = [chunk for path in stored.values() for chunk in self.parquet.chunks(group, *path)]
            with self.parquet.open(chunks) as reader:
                table = reader.read_row_group(group, list(stored), use_threads=False)
            if len(table) != size:
                raise DamageError("its row group has fewer rows than it says")

        def cells(name: str = "", inner: str = "") -> Any:
            if not name or name in self._partitions:
                return pa.repeat(self._partitions.get(name), size)
            return pc.struct_field(table.column(name), inner) if inner else table.column(name)

        return [cells(*path) for path in columns]


def _read_small_columns(
    parts: list[_Part], labels: bool, keys: bool, is_local: bool, request: Request
) -> tuple[TableColumn | None, TableColumn | None, dict[int, str]]:
    """The labels and keys, if they are wanted, and by row why a row group's could not be read."""
    if not labels and not keys:
        return None, None, {}
    groups = [(part, group, size) for part in parts for group, size in enumerate(part.parquet.sizes) if size]
    reads = [
        partial(part.read, group, [(part.label,) if labels and part.label else (), part.key if keys else ()])
        for part, group, _ in groups
    ]
    pairs, damage, start = [], dict[int, str](), 0
    for (_, _, size), pair in zip(groups, _each(reads, is_local, request), strict=True):
        if isinstance(pair, str):
            damage |= dict.fromkeys(range(start, start + size), pair)
        pairs.append([pa.nulls(size)] * 2 if isinstance(pair, str) else pair)
        start += size
    label_cells, key_cells = (
        joined_column(list(map(ArrowColumn.of, each))) for each in zip(*pairs, strict=True)
    )
    return label_cells if labels else None, key_cells if keys else None, damage


def _each(reads: Sequence[Callable[[], _Result]], is_local: bool, request: Request) -> list[_Result | str]:
    """What each gives, or what is wrong with its data. Remote ones run side by side."""

    def attempt(read: Callable[[], _Result]) -> _Result | str:
        try:
            return read()
        except RemoteError:
            raise
        except (DamageError, OSError) as error:
            return cause_of(error)

    if is_local:
        return list(map(attempt, reads))
    threads = fetchers(request.remote.runtime)
    tasks = [threads.start(partial(attempt, read)) for read in reads]
    try:
        return [threads.result(task) for task in tasks]
    finally:
        for task in tasks:
            threads.cancel(task)


def _image_column(parquet: ParquetFile, request: Request) -> str | None:
    """None unless it is one of bytes."""
    name, schema = parquet.file.name, parquet.schema
    of_files = [field.name for field in schema if kind_of(field.type) is Kind.FILES]
    column = stated_image_column(name, schema.names, request)
    if column is None and set(of_files) <= set(asked_columns(name, schema.names, str, request)):
        # They may all be masks, beside the paths of the images.
        of_files += (each for each in schema.names if _starts_with_paths(parquet, each, request))
    column = column or only_image_column(name, of_files, request)
    return column if column and kind_of(schema.field(column).type) is Kind.FILES else None


def _starts_with_paths(parquet: ParquetFile, column: str, request: Request) -> bool:
    if not parquet.sizes or kind_of(parquet.schema.field(column).type) is not Kind.TEXT:
        return False
    statistics = parquet.chunks(0, column)[0].statistics
    return bool(statistics and statistics.has_min_max and request.medium.matches(str(statistics.max)))


def _holds_bytes(parquet: ParquetFile, request: Request) -> bool:
    """Hugging Face's {bytes, path} may have only paths."""
    if (column := _image_column(parquet, request)) is None:
        return False
    inner = ["bytes"] if pa.types.is_struct(parquet.schema.field(column).type) else []
    return not inner or _count_nulls(parquet, column, *inner) != sum(parquet.sizes)


def _count_nulls(parquet: ParquetFile, *path: str) -> int | None:
    """None if the footer does not tell."""
    chunks = [chunk for group in range(len(parquet.sizes)) for chunk in parquet.chunks(group, *path)]
    if all(chunk.statistics and chunk.statistics.has_null_count for chunk in chunks):
        return sum(chunk.statistics.null_count for chunk in chunks)
    return None


def _dtype(parquets: list[ParquetFile], name: str) -> np.dtype[Any] | None:
    """That of the column's arrays. It is settled here so that all batches are alike."""
    dtypes = []
    for parquet in parquets:
        column = find_column(parquet.schema.names, name)
        if column is None or (dtype := dtype_of(kind := parquet.schema.field(column).type)) is None:
            return None
        if not pa.types.is_floating(kind) and _count_nulls(parquet, column):
            return None
        dtypes.append(dtype)
    return np.result_type(*set(dtypes))
