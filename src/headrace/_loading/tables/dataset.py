"""Several files as one table."""

import hashlib
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from headrace._loading.errors import DamageError, SampleError, cause_of
from headrace._loading.order import ShardRange, Shards
from headrace._loading.remote import RemoteError
from headrace._loading.runtime.threads import Threads
from headrace._loading.samples.listings.kinds import holds_parquet
from headrace._loading.samples.tables.arrays import MISFITS, to_numpy
from headrace._loading.samples.tables.columns import TEXT, check_names, common_dtype
from headrace._loading.samples.tables.delimited import CsvTable
from headrace._loading.samples.tables.layout import CsvOptions
from headrace._loading.samples.tables.parquet import ParquetTable
from headrace._loading.samples.tables.partitions import content_of, partition_columns
from headrace._loading.samples.tables.pieces import Dtypes, Piece, Table
from headrace._loading.samples.tables.survey import Survey
from headrace._loading.samples.whole_files import LocalFile, WholeFile, fingerprint

_LOST_AT_ONCE = 1 << 16


class Dataset:
    sample_classes = None

    def __init__(
        self, tables: list[Table], sources: list[str], columns: Sequence[str] | None, chosen: Dtypes
    ) -> None:
        texts = [name for name, dtype in chosen.items() if dtype == TEXT]
        partitions = partition_columns(sources, [table.file.name for table in tables], texts)
        stored = [name for table in tables for name in table.names]
        names = list(columns or dict.fromkeys([*stored, *partitions]))
        for table in tables:
            held = [*table.names, *(name for name in partitions if name not in table.names)]
            check_names(table.file.name, held, names, named=columns is not None)
        if unknown := sorted(chosen.keys() - set(names)):
            raise ValueError(f"dtypes names {unknown[0]!r}, which is not among the columns {names}")
        self.dtypes = {name: _dtype(name, tables, partitions, chosen) for name in names}
        self._tables = tables
        self._constants = [
            {
                n: _constant(n, partitions[n][at : at + 1], self.dtypes[n])
                for n in partitions
                if n in self.dtypes and n not in table.contents
            }
            for at, table in enumerate(tables)
        ]
        self._shards = [
            (file, at) for file, table in enumerate(tables) for at, size in enumerate(table.sizes) if size
        ]
        rows = np.array([tables[file].sizes[at] for file, at in self._shards], np.intp)
        self.count = int(rows.sum())
        row_bytes = -(-sum(table.decoded_bytes for table in tables) // self.count)
        open_bytes = max(table.open_bytes for table in tables)
        is_local = all(isinstance(table.file, LocalFile) for table in tables)
        self.shards = Shards(rows, lambda: row_bytes, open_bytes, is_local=is_local, can_split=True)
        sizes = repr([(table.file.size, table.sizes) for table in tables]).encode()
        folders = [values.to_pylist() for values in partitions.values()]
        self.identity = {
            "samples": self.count,
            "data": hashlib.sha256(sizes).hexdigest()[:16],
            "files": fingerprint(
                [table.file for table in tables], [table.checksum for table in tables], folders
            ),
        }

    def settle_count(self) -> None:
        """It is known."""

    def pieces(self, rows: ShardRange, sparing: bool = False) -> Generator[Piece, None, None]:
        """Exactly its rows. From where it turns out to be damaged, they are bad ones."""
        (file, shard), start, stop = self._shards[rows.shard], rows.start, rows.stop
        assert stop is not None
        table, constants = self._tables[file], self._constants[file]
        stored = {name: dtype for name, dtype in self.dtypes.items() if name not in constants}
        cause = "it has fewer rows than the file says"
        try:
            with closing(table.read(shard, start, stop, stored, sparing)) as pieces:
                for piece in pieces:
                    start += piece.count
                    good, read = piece.count - len(piece.errors), iter(piece.columns)
                    columns = [
                        constants[n].repeat(good) if n in constants else next(read) for n in self.dtypes
                    ]
                    yield replace(piece, columns=columns)
        except RemoteError:
            raise
        except (DamageError, OSError) as error:
            cause = cause_of(error)
        for first in range(start, stop, _LOST_AT_ONCE):
            lost = SampleError(table.file.name, table.part(shard), cause)
            yield Piece.lost(min(stop - first, _LOST_AT_ONCE), self.dtypes, lost)


def open_tables(
    files: list[WholeFile],
    columns: Sequence[str] | None,
    chosen: Dtypes,
    options: CsvOptions,
    threads: Threads,
    report: Callable[[SampleError], None],
) -> list[Table]:
    """Those that have rows. `report` hears of the damaged ones, and may raise."""
    tables, damage, wanted = [], "", set(columns) if columns else None
    for task in [
        threads.start(partial(_open, file, wanted, chosen, options, lambda: not threads.is_open))
        for file in files
    ]:
        if isinstance(table := threads.result(task), SampleError):
            report(table)
            damage = f"; {table.path}: {table.cause}"
        elif any(table.sizes):
            tables.append(table)
    if not tables:
        others = f" and {len(files) - 1} more" if len(files) > 1 else ""
        raise ValueError(f"there are no rows in {files[0].name}{others}{damage}")
    return tables


def _open(
    file: WholeFile,
    columns: Collection[str] | None,
    chosen: Dtypes,
    options: CsvOptions,
    stop: Callable[[], bool],
) -> Table | SampleError:
    try:
        if holds_parquet(file):
            return ParquetTable(file, columns)
        return CsvTable(Survey(file, columns, chosen, options, stop))
    except RemoteError:
        raise
    except (DamageError, OSError) as error:
        return SampleError(file.name, None, cause_of(error))


def _dtype(
    name: str, tables: list[Table], partitions: Mapping[str, pa.Array], chosen: Dtypes
) -> np.dtype[Any]:
    contents = {
        table.file.name: table.contents.get(name) or content_of(partitions[name][at : at + 1])
        for at, table in enumerate(tables)
    }
    dtype = chosen[name] if name in chosen else common_dtype(name, contents)
    for file, content in contents.items():
        if content.doubt and dtype != TEXT:
            raise ValueError(f"{file}: {content.doubt()}")
    return dtype


def _constant(name: str, value: pa.Array, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The one value that a partition folder gives all rows below it."""
    try:
        return to_numpy(value, dtype)
    except MISFITS:
        raise ValueError(
            f"the folder {name}={value[0].as_py()} does not fit {dtype}; change dtypes="
        ) from None
