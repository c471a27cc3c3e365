"""Tables as sources of samples. Importing this needs no pyarrow, pandas or datasets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from headrace._loading.errors import DamageError, SampleError, cause_of
from headrace._loading.extras import require
from headrace._loading.remote import RemoteError
from headrace._loading.samples.catalog import Catalog
from headrace._loading.samples.from_tables.catalog import catalog_of
from headrace._loading.samples.from_tables.columns import Table
from headrace._loading.samples.from_tables.files import read_table
from headrace._loading.samples.from_tables.metadata import with_metadata
from headrace._loading.samples.from_tables.objects import is_table, table_of
from headrace._loading.samples.from_tables.paths import fixed_root, root_of
from headrace._loading.samples.request import Request

if TYPE_CHECKING:
    from headrace._loading.samples.listings.finding import TableFile

__all__ = ["catalog_of_table", "catalog_of_table_files", "is_table", "with_metadata"]


def catalog_of_table(source: object, request: Request) -> Catalog:
    """Of anything that `is_table`."""
    return catalog_of([table_of(source)], [fixed_root(request.root or Path())], request)


def catalog_of_table_files(files: Sequence["TableFile"], sources: list[str], request: Request) -> Catalog:
    """Parquet files that hold the images themselves are streamed. Any other table is read whole."""
    if all(each.is_parquet for each in files):
        require("pyarrow", "tables", "Parquet")
        from headrace._loading.samples.from_tables.parquet import streamed_catalog

        if (catalog := streamed_catalog([each.file for each in files], sources, request)) is not None:
            return catalog
    problems: list[SampleError] = []
    tables, roots = [], []
    for each in files:
        try:
            tables.append(read_table(each.file, each.is_parquet, request, problems.append))
            roots.append(root_of(each.file, request))
        except RemoteError:
            raise
        except (DamageError, OSError) as error:
            problems.append(SampleError(each.file.name, None, cause_of(error)))
    if not tables:
        raise ValueError(
            f"the source holds no table that can be read; {problems[0].path}: {problems[0].cause}"
        )
    return catalog_of(_with_partitions(tables, sources), roots, request, problems)


def _with_partitions(tables: list[Table], sources: list[str]) -> list[Table]:
    """A folder such as `label=cat` is a column of the tables below it, unless they have one of that name."""
    if not any("=" in table.name for table in tables):
        return tables
    require("pyarrow", "tables", "A table in partition folders")
    from headrace._loading.samples.from_tables.arrow import ArrowColumn
    from headrace._loading.samples.tables.partitions import partition_columns

    partitions = partition_columns(sources, [table.name for table in tables])
    result = []
    for number, table in enumerate(tables):
        rows = np.full(len(table), number)
        added = {
            n: ArrowColumn.of(values.take(rows)) for n, values in partitions.items() if n not in table.columns
        }
        result.append(replace(table, columns={**table.columns, **added}))
    return result
