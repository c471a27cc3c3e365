"""Several files as one table."""

import hashlib
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np

from headrace._loading.errors import DamageError, SampleError
from headrace._loading.order import Stretch
from headrace._loading.remote import RemoteError
from headrace._loading.sources.whole_files import WholeFile
from headrace._loading.tables.columns import TEXT, common_dtype
from headrace._loading.tables.delimited import CsvTable
from headrace._loading.tables.layout import CsvOptions
from headrace._loading.tables.parquet import ParquetTable
from headrace._loading.tables.pieces import Dtypes, Piece, Table
from headrace._loading.threads import Threads

_LOST_AT_ONCE = 1 << 16


class Dataset:
    def __init__(self, tables: list[Table], columns: Sequence[str] | None, chosen: Dtypes) -> None:
        names = list(columns or dict.fromkeys(name for table in tables for name in table.names))
        for table in tables:
            _check_names(table, names, named=columns is not None)
        if unknown := [name for name in chosen if name not in names]:
            raise ValueError(f"dtypes names {unknown[0]!r}, which is not among the columns {names}")
        self.dtypes = {name: _dtype(name, tables, chosen) for name in names}
        self._shards = [(table, at) for table in tables for at, size in enumerate(table.sizes) if size]
        self.shards = np.array([table.sizes[at] for table, at in self._shards], np.intp)
        self.count = int(self.shards.sum())
        described = repr([(table.file.size, table.sizes) for table in tables]).encode()
        self.identity = {"samples": self.count, "data": hashlib.sha256(described).hexdigest()[:16]}

    def settle_count(self) -> None:
        """It is known."""

    def pieces(self, stretch: Stretch) -> Generator[Piece, None, None]:
        """Exactly its rows. From where it turns out to be damaged, they are bad ones."""
        (table, shard), start, stop = self._shards[stretch.shard], stretch.start, stretch.stop
        assert stop is not None
        cause = "it has fewer rows than the file says"
        try:
            with closing(table.read(shard, start, stop, self.dtypes)) as pieces:
                for piece in pieces:
                    start += piece.count
                    yield piece
        except RemoteError:
            raise
        except (DamageError, OSError) as error:
            cause = str(error)
        for first in range(start, stop, _LOST_AT_ONCE):
            lost = SampleError(table.file.name, table.part(shard), cause)
            yield Piece.lost(min(stop - first, _LOST_AT_ONCE), self.dtypes, lost)


def open_tables(
    files: list[WholeFile],
    columns: Sequence[str] | None,
    options: CsvOptions,
    threads: Threads,
    report: Callable[[SampleError], None],
) -> list[Table]:
    """Those that have rows. `report` hears of the damaged ones, and may raise."""
    tables, damage = [], ""
    for task in [
        threads.start(partial(_open, file, columns, options, lambda: not threads.is_open)) for file in files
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
    file: WholeFile, columns: Sequence[str] | None, options: CsvOptions, stop: Callable[[], bool]
) -> Table | SampleError:
    try:
        if file.name.lower().endswith((".parquet", ".pq")):
            return ParquetTable(file, columns)
        head = file.read(0, min(file.size, 16)) if file.size else b""
        if head.startswith(b"PAR1\x15"):
            return ParquetTable(file, columns)
        if head.startswith((b"PK\x03\x04", b"\x28\xb5\x2f\xfd")):
            raise ValueError(f"{file.name} is a workbook or an archive; save or unpack it as CSV or Parquet")
        return CsvTable(file, head, columns, options, stop)
    except RemoteError:
        raise
    except (DamageError, OSError) as error:
        return SampleError(file.name, None, str(error))


def _check_names(table: Table, names: list[str], named: bool) -> None:
    counts = Counter(table.names)
    for name in names:
        if counts[name] > 1:
            raise ValueError(f"{table.file.name} has several columns {name!r}; leave them out of columns=")
        if not counts[name]:
            alike = {each.lower(): each for each in table.names}
            close = [f"; did you mean {alike[each]!r}?" for each in get_close_matches(name.lower(), alike, 1)]
            remedy = "".join(close) if named else "; name those that all files have in columns="
            raise ValueError(f"{table.file.name} has no column {name!r}, only {table.names}{remedy}")


def _dtype(name: str, tables: list[Table], chosen: Dtypes) -> np.dtype[Any]:
    contents = {table.file.name: table.contents[name] for table in tables}
    dtype = chosen[name] if name in chosen else common_dtype(name, contents)
    for file, content in contents.items():
        if content.doubt and dtype != TEXT:
            raise ValueError(f"{file}: {content.doubt}")
    return dtype
