"""Hugging Face's imagefolder layout: a metadata file whose rows name the pictures beside and below it."""

import io
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from headrace._loading.errors import DamageError, SampleError
from headrace._loading.paths.names import NoneFoundError, is_parquet
from headrace._loading.samples.catalog import Catalog, PassedOver, Roots
from headrace._loading.samples.columns import Column, Rows, Values, take
from headrace._loading.samples.file_images import FileImages
from headrace._loading.samples.files import Folder
from headrace._loading.samples.from_tables.catalog import joined, key_column, keys_in, other_columns
from headrace._loading.samples.from_tables.columns import Table, find_column, names_of
from headrace._loading.samples.from_tables.files import read_table
from headrace._loading.samples.from_tables.images import KeyedImages
from headrace._loading.samples.from_tables.labels import label_column, labels_of
from headrace._loading.samples.labels import Labels
from headrace._loading.samples.request import Request
from headrace._loading.samples.whole_files import WholeFile

_HEAD_BYTES = 1 << 20


class _Mention(NamedTuple):
    """The file that one row of a table names."""

    table: str
    row: int
    container: int
    path: str
    """From the top of the container. Empty if the row has none."""
    folder: str
    """The table's, from there too."""


def with_metadata(
    catalog: Catalog, tables: Sequence[tuple[str, bytes]], request: Request, containers: Sequence[int] = ()
) -> Catalog:
    """`tables` are the names and contents of the metadata files. The samples keep the catalog's order.

    Where the source has several folders or archives, `containers` says in which each table lies.
    """
    images, problems = cast(FileImages, catalog.images), list(catalog.problems)
    read, wanted = _read_all(catalog.place, tables, containers or [0] * len(tables), request, problems)
    if not read:
        return replace(catalog, problems=problems)
    names = images.files.names.take(np.arange(len(images)))
    found = _find(images, names, wanted)
    for title, row, _, path, _ in (wanted[each] for each in np.flatnonzero(found < 0)):
        cause = (
            f"it names {path}, which is missing or no {request.medium.noun}" if path else "it names no file"
        )
        problems.append(SampleError(title, f"row {row}", cause))
    table_rows = np.argsort(found, kind="stable")[np.count_nonzero(found < 0) :]
    rows, table = found[table_rows], joined(read)
    if not len(rows):
        raise NoneFoundError(
            f"{table.name} names none of the {request.medium.noun}s beside it; {problems[-1].cause}"
        )
    images = _chosen_images(images, rows)
    if (keys := key_column(table, request)) is not None:
        images = KeyedImages(**vars(images), given_keys=names_of(keys.take(table_rows)))
    # A table whose label is unclear asks only if the folders give none.
    labels = labels_of(table, request)
    if labels.values is None and catalog.labels.values is not None and not _has_label(table, request):
        labels = _chosen_labels(catalog.labels, rows)
    else:
        labels = _chosen_labels(labels, table_rows)
    columns = {
        name: _chosen(each, table_rows) for name, each in other_columns(table, images, request).items()
    }
    firsts = accumulate(map(len, read[:-1]), initial=0)
    folders = [
        _folder_of(wanted[first], images) if len(each) else None
        for first, each in zip(firsts, read, strict=True)
    ]
    roots = Roots.of_runs(folders, list(map(len, read))).take(table_rows)
    passed_over = list(catalog.passed_over)
    if len(unnamed := np.setdiff1d(np.arange(len(names)), rows)):
        what = f"{request.medium.noun}s that no row of the metadata names"
        passed_over.append(PassedOver(what, len(unnamed), names[unnamed[0]], are_pictures=True))
    return Catalog(
        images, catalog.medium, catalog.place, labels, columns, request.columns, problems, passed_over, roots
    )


def _folder_of(mention: _Mention, images: FileImages) -> str | None:
    """That of its table, if it lies loose on disk."""
    container = images.files.containers[mention.container]
    return posixpath.join(container.path, mention.folder, "") if isinstance(container, Folder) else None


def _has_label(table: Table, request: Request) -> bool:
    return label_column(table.name, list(table.columns), table.class_names, request) is not None


def _read_all(
    place: str,
    tables: Sequence[tuple[str, bytes]],
    containers: Sequence[int],
    request: Request,
    problems: list[SampleError],
) -> tuple[list[Table], list[_Mention]]:
    """Those that name files, and what each of their rows names."""
    field = request.medium.field
    titles = [*filter(None, [request.columns.get(field)]), "file_name", f"{field}_file_name"]
    read, wanted = [], list[_Mention]()
    for (name, content), container in zip(tables, containers, strict=True):
        # Somebody else's file of this name may be anything, and must not stop the folder from loading.
        telling = content[-_HEAD_BYTES:] if is_parquet(name) else content[:_HEAD_BYTES].replace(b"\0", b"")
        is_cut_off = is_parquet(name) and not content.endswith(b"PAR1")
        if not is_cut_off and not any(title.encode().lower() in telling.lower() for title in titles):
            continue
        file = _HeldFile(f"{place.rstrip('/')}/{name}", content)
        try:
            table = read_table(cast(WholeFile, file), is_parquet(name), request, problems.append)
        except DamageError as error:
            problems.append(SampleError(file.name, None, str(error)))
            continue
        if column := next(filter(None, (find_column(list(table.columns), title) for title in titles)), None):
            folder, paths = (
                posixpath.dirname(name),
                keys_in(table.columns[column]).take(np.arange(len(table))),
            )
            read.append(table)
            wanted += (
                _Mention(
                    file.name,
                    row,
                    container,
                    path and posixpath.normpath(posixpath.join(folder, path)),
                    folder,
                )
                for row, path in enumerate(paths)
            )
    return read, wanted


def _find(images: FileImages, names: list[str], wanted: list[_Mention]) -> Rows:
    """The row of `images` for each, or -1. Backslashes may be those of Windows."""
    places = zip(images.files.container_of.tolist(), map(posixpath.normpath, names), strict=True)
    row_of = {place: row for row, place in enumerate(places)}
    rows = [row_of.get((each.container, each.path), -1) for each in wanted]
    for place, (_, _, container, path, _) in enumerate(wanted):
        if rows[place] < 0:
            rows[place] = row_of.get((container, posixpath.normpath(path.replace("\\", "/"))), -1)
    return np.array(rows, np.intp)


@dataclass(frozen=True)
class _HeldFile:
    """Content that can be read as a `WholeFile` is."""

    name: str
    content: bytes

    @property
    def size(self) -> int:
        return len(self.content)

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content)

    def read(self, start: int, stop: int) -> bytes:
        return self.content[start:stop]


@dataclass(frozen=True)
class _SomeRows:
    column: Column
    rows: Rows

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Rows) -> Values:
        return take(self.column, self.rows[rows])


def _chosen(column: Column, rows: Rows) -> Column:
    return column[rows] if isinstance(column, np.ndarray) else _SomeRows(column, rows)


def _chosen_labels(labels: Labels, rows: Rows) -> Labels:
    if labels.values is None:
        return labels
    places = np.flatnonzero(np.isin(rows, list(labels.missing))).tolist()
    missing = {place: labels.missing[int(rows[place])] for place in places}
    return replace(labels, values=labels.values[rows], missing=missing)


def _chosen_images(images: FileImages, rows: Rows) -> FileImages:
    beside = {ending: kept for ending, each in images.beside.items() if (kept := each.take(rows))}
    cuts = None if images.key_cuts is None else images.key_cuts[rows]
    return replace(images, files=images.files.take(rows), beside=beside, key_cuts=cuts, rivals=frozenset())
