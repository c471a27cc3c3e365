"""The catalog of tables that are in memory: which column is the image, and what becomes of the others."""

import os
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from headrace._loading.errors import ArgumentNeededError, SampleError
from headrace._loading.paths.names import NoneFoundError
from headrace._loading.remote import is_url
from headrace._loading.samples.catalog import Catalog, Images, Roots
from headrace._loading.samples.columns import Column, Names
from headrace._loading.samples.fields import GEOMETRY, INDEX
from headrace._loading.samples.file_images import FileImages
from headrace._loading.samples.files import FileList
from headrace._loading.samples.from_tables.columns import (
    Kind,
    PythonColumn,
    Table,
    TableColumn,
    find_column,
    named_column,
    names_of,
    spread,
)
from headrace._loading.samples.from_tables.images import CellImages, KeyedImages
from headrace._loading.samples.from_tables.labels import labels_of
from headrace._loading.samples.from_tables.paths import locate
from headrace._loading.samples.request import Request


class _NoColumnError(NoneFoundError, ArgumentNeededError):
    """No column of a table is known to hold the files."""


def catalog_of(
    tables: Sequence[Table], roots: Sequence[str], request: Request, problems: Sequence[SampleError] = ()
) -> Catalog:
    """Each table's paths start from its own root. Every row is a sample, so their numbers agree."""
    table = joined(tables)
    if not len(table):
        raise ValueError(f"{table.name} has no rows")
    image = image_column(table, request)
    images = _images(table, image, list(map(len, tables)), roots, request)
    columns = other_columns(table, images, request, unless_asked=image)
    if request.others is None and type(images) is FileImages:
        columns[image] = images.files.names
    labels = labels_of(table, request)
    return Catalog(
        images,
        request.medium,
        table.name,
        labels,
        columns,
        request.columns,
        tuple(problems),
        roots=Roots.of_runs(roots, list(map(len, tables))),
    )


def joined(tables: Sequence[Table]) -> Table:
    """One after another. A column that some lack is null there."""
    first, *others = tables
    if not others:
        return first
    class_names: dict[str, tuple[str, Sequence[str]]] = {}
    for table in tables:
        for name, classes in table.class_names.items():
            if classes != (seen := class_names.setdefault(name, (table.name, classes)))[1]:
                raise ValueError(f"{table.name} has other classes than {seen[0]}, so their labels differ")
    columns = {
        name: joined_column([t.columns.get(name) or PythonColumn(np.full(len(t), None)) for t in tables])
        for name in dict.fromkeys(name for table in tables for name in table.columns)
    }
    title = f"{first.name} (with {len(others):,} more)"
    return Table(title, columns, {name: classes for name, (_, classes) in class_names.items()})


def joined_column(parts: Sequence[Any]) -> TableColumn:
    if not any(isinstance(part, PythonColumn) for part in parts):
        from headrace._loading.samples.from_tables.arrow import joined_arrow

        if (column := joined_arrow(parts)) is not None:
            return column
    return PythonColumn.of([value for part in parts for value in part.take(np.arange(len(part)))])


def image_column(table: Table, request: Request) -> str:
    field, noun = request.medium.field, request.medium.noun
    name = stated_image_column(table.name, list(table.columns), request) or only_image_column(
        table.name, [n for n, column in table.columns.items() if _holds_files(column, request)], request
    )
    if name is None:
        raise _NoColumnError(
            f"{table.name} has no column of {noun} files, paths or URLs among {', '.join(table.columns)}; "
            f'name it with columns={{"{field}": ...}}, and if it holds ids, add their extension to them'
        )
    if (kind := table.columns[name].kind) not in (Kind.TEXT, Kind.FILES):
        example = next((v for v in table.columns[name].take(spread(len(table))) if v is not None), None)
        remedy = "add their extension to these ids, or " if kind is Kind.INTEGERS else ""
        raise ArgumentNeededError(
            f"{table.name}: the column {name} holds {type(example).__name__}, not the paths, URLs or bytes "
            f'of {noun} files; {remedy}name another with columns={{"{field}": ...}}'
        )
    return name


def stated_image_column(table: str, names: Sequence[str], request: Request) -> str | None:
    field = request.medium.field
    if field in request.columns:
        return named_column(table, names, request.columns[field])
    return find_column(names, field)


def only_image_column(table: str, candidates: Sequence[str], request: Request) -> str | None:
    """A column that another field asks for is the image only if no other could be."""
    field = request.medium.field
    asked = {find_column(candidates, name) for name in (*request.columns.values(), *(request.others or ()))}
    candidates = [name for name in candidates if name not in asked] or candidates
    if len(candidates) > 1:
        raise ArgumentNeededError(
            f"{table}: the {field} could be {' or '.join(candidates)}; "
            f'choose with columns={{"{field}": "{candidates[0]}"}}'
        )
    return next(iter(candidates), None)


def other_columns(
    table: Table, images: Images, request: Request, unless_asked: str = ""
) -> dict[str, Column]:
    names = list(table.columns)
    kept = asked_columns(table.name, names, images.member_named, request)
    if request.others is None:
        kept += (name for name in names if name != unless_asked)
    return {name: as_field(table.columns[name]) for name in dict.fromkeys(kept)}


def asked_columns(
    table: str, names: Sequence[str], member_named: Callable[[str], str | None], request: Request
) -> list[str]:
    """Those that `fields` or `columns` ask for. Raises ValueError for one that is no member either."""
    built_in = (request.medium.field, "label", "key")
    wanted = [name for field, name in request.columns.items() if field not in built_in]
    wanted += request.others or ()
    return [
        named_column(table, names, name)
        for name in wanted
        if find_column(names, name) or (name.lower() not in (INDEX, *GEOMETRY) and member_named(name) is None)
    ]


def as_field(column: TableColumn) -> Column:
    """An array where that loses nothing: a missing float is NaN, but a missing integer has to be None."""
    if (numbers := column.numbers()) is None:
        return column
    values, is_null = numbers
    if not is_null.any():
        return values
    if values.dtype.kind != "f":
        return column
    values[is_null] = np.nan
    return values


def key_column(table: Table, request: Request) -> Names | None:
    if "key" not in request.columns:
        return None
    return keys_in(table.columns[named_column(table.name, list(table.columns), request.columns["key"])])


def keys_in(column: TableColumn) -> Names:
    if column.kind is Kind.TEXT:
        return column.paths()
    return names_of(["" if key is None else str(key) for key in column.take(np.arange(len(column)))])


def _holds_files(column: TableColumn, request: Request) -> bool:
    if (kind := column.kind) is not Kind.TEXT:
        return kind is Kind.FILES
    cells = (os.fspath(c) if isinstance(c, os.PathLike) else c for c in column.take(spread(len(column))))
    texts = [cell.strip() for cell in cells if cell and isinstance(cell, str)]
    return 2 * sum(request.medium.matches(text) or is_url(text) for text in texts) > len(texts)


def _images(table: Table, name: str, counts: list[int], roots: Sequence[str], request: Request) -> Images:
    column = table.columns[name]
    paths, sizes = column.paths(), column.sizes() if column.kind is Kind.FILES else None
    is_held = np.zeros(len(paths), bool) if sizes is None else sizes >= 0
    is_named = (np.diff(paths.bounds) > 0) & ~is_held
    why_none = f"it has no {request.medium.noun} in the column {name}"
    causes = dict.fromkeys(np.flatnonzero(~is_named & ~is_held).tolist(), why_none)
    parts, start = [], 0
    for root, count in _runs(roots, counts):
        part = _between(paths, start, start + count)
        parts.append(locate(table.name, part, is_named[start : start + count], root, request))
        causes |= {start + row: cause for row, cause in parts[-1].causes.items()}
        start += count
    files = parts[0].files if len(parts) == 1 else FileList.joined([part.files for part in parts])
    keys = key_column(table, request)
    if keys is None and any(part.keys is not part.files.names for part in parts):
        keys = Names.joined(part.keys for part in parts)
    named = FileImages(files) if keys is None else KeyedImages(files, given_keys=keys)
    is_named[list(causes)] = False
    if is_named.all():
        return named
    if len(causes) == len(table):
        raise ValueError(f"no row of {table.name} can be loaded; row 0: {causes[0]}")
    return CellImages(table.name, named, is_named, column if is_held.any() else None, sizes, causes)


def _runs(roots: Sequence[str], counts: Sequence[int]) -> list[tuple[str, int]]:
    """Tables that follow each other with the same root count as one."""
    runs = groupby(zip(roots, counts, strict=True), key=lambda pair: pair[0])
    return [(root, sum(count for _, count in run)) for root, run in runs]


def _between(names: Names, start: int, stop: int) -> Names:
    bounds = names.bounds[start : stop + 1]
    return Names(names.text[bounds[0] : bounds[-1]], bounds - bounds[0])
