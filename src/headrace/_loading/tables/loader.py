"""The TableLoader: epochs of batches from CSV, TSV and Parquet files."""

import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from headrace import _machine
from headrace._loading.base_loader import BaseLoader
from headrace._loading.batches.epoch import Loaded
from headrace._loading.batches.outputs import Output
from headrace._loading.extras import require
from headrace._loading.order import Share
from headrace._loading.order.mixing import ROWS
from headrace._loading.order.shares import BufferedShare
from headrace._loading.remote import DEFAULT_CACHE_SIZE, Remote
from headrace._loading.runtime.threads import Threads
from headrace._loading.samples.listings.finding import PathSource, source_names
from headrace._loading.samples.listings.table_search import find_tables

_USUAL_WORKERS = 8  # Each holds a row group, and one thread shuffles for all.


class TableLoader(BaseLoader[dict[str, Any]]):
    """Batches of rows, each a dictionary of column arrays, from tables that need not fit in memory.

    Epochs, ranks and resuming work as for `Loader`. A batch is yours to change, but shares up to 16 MB with
    its neighbours, so copy it if you keep only a few.

    Args:
        source: A CSV, TSV or Parquet file, a folder, a glob or brace pattern, a URL, or a list of them.
        columns: Which to load, in this order. By default, all. Every file must have them.
        batch_size: Rows per batch.
        dtypes: By column, a dtype in place of the one that the data suggests: "float32", `str`, or
            `("float32", 768)` for lists of that length. A row whose value does not fit is a bad one.
        shuffle: Whether each epoch has a random order of its own.
        shuffle_buffer: How many rows are held to shuffle, by default as many as fit 128 MiB. A table with no
            more is permuted in full. For rows that are in random order already, 100,000 is faster.
        seed: Decides the order.
        workers: Threads that decode. By default, one for each core that this process may use, up to 8.
        drop_last: Whether to leave out a last batch that is not full.
        on_error: "raise" a `SampleError` for a bad row or row group, or "skip" it and list it in `errors`.
        rank: Which share of the rows to load. By default from torch.distributed, jax.distributed or torchrun.
        world_size: How many shares there are, with the same default.
        repeat_samples: Whether, with several ranks, rows are repeated so that each rank gets `len()`
            batches of the same sizes. True by default with `shuffle`, and with `drop_last` and skipping.
        delimiter: What separates a CSV file's cells. This and the next five are found in each file.
        decimal: Its decimal mark, "." or ",".
        day_first: Whether its 01/02/2024 is in February.
        encoding: Its encoding, if it has no byte-order mark and is neither UTF-8 nor Windows-1252.
        header: The number of its line with the names, from 1, or the names if it has no such line.
        quotes: Whether a quote at the start of a cell encloses it, or is a character like any other.
        storage_options: Credentials and settings for URLs, as for `Loader`.
        cache_dir: A folder in which to keep what is read from URLs.
        cache_size: The most that this folder holds, in bytes or as in "50GB".
        output: Whose arrays hold numbers and booleans: "numpy", "torch", "tensorflow" or "jax".
        device: "cpu", or "cuda", "cuda:1" or a `torch.device` for those as PyTorch tensors on that GPU.

    **Folders.** A folder stands for the Parquet, `.csv` and `.tsv` files below it. The last two may be
    compressed with gzip, bzip2 or xz. Hidden names and Spark's own are passed over. A subfolder such as
    `year=2024` adds a column, and `month=01` is text unless `dtypes` says otherwise. Delta Lake, Iceberg and
    Hudi tables are refused, since their files also hold deleted rows.

    **Types.** A column has one dtype in all batches, which the property `dtypes` gives. Where files differ,
    numbers take the type that holds them all.

    - Numbers and booleans are as stored, or int64, float64 and bool from CSV. A null makes a column of
      integers or booleans float64, with NaN. Decimals are float64, or integers if they have no fraction.
    - Numbers that float64 would spoil are Python objects: integers past 2^53 beside nulls or floats, and
      decimals of over 18 digits.
    - Dates and timestamps are datetime64, in UTC if they have a zone. Durations and times of day are
      timedelta64. A null is NaT.
    - Lists of numbers with a fixed size add axes to the array. Text, bytes, other lists and all else are
      objects, with None for a null.
    - JAX has 32 bits unless `jax_enable_x64` is set. Floats up to 2^24 are then rounded, and any other value
      that would change is an error.

    **CSV.** Every cell is read when the loader is made, from URLs too, to find each file's dialect and types.
    A file that can be read in two ways is refused, and the error names the argument that settles it.

    - Delimiters are comma, semicolon, tab, bar, or what a `sep=` line says. Quotes follow RFC 4180.
    - The header may follow titles and `#` comments, within the first MiB. A first row of words is taken for
      the header, so pass `header` for a file of text that has none. An unnamed third column is `column_3`.
    - Numbers may be written `1,234.5`, `1.234,5`, `1 234,5`, `1e-3`, `(1.50)` or `1.50-`. If no cell of a
      column shows whether `1.250` or `1,250` is whole, the decimal mark is taken to be a comma between
      semicolons, and else a point. Unless other columns confirm that, the file is refused. Only `1.250`
      between commas needs no confirmation.
    - Dates may be ISO 8601, `2024/01/31`, `31.01.2024`, `31/01/2024` or `1/31/2024`, each with a time.
    - A column is text unless all its cells fit one type. `007`, `5%` and `€5` are text.
    - An empty cell is null. Outside text, so are `NA`, `NaN`, `NULL`, `None`, `-`, `?`, their like, and
      spreadsheet errors. Unquoted spaces around a cell are dropped, and empty rows are passed over.

    **Bad rows.** These follow `on_error`: a CSV row with the wrong number of cells, an open quote or invalid
    bytes; a row of units, a repeated header or a closing "Total"; the rows of a damaged row group; and a file
    that is cut off, unreadable or has changed.

    **Memory.** The loader holds its buffer, up to 512 MiB of open shards, and about 64 MB of batches. A shard
    is a row group, 1 MiB of plain UTF-8 CSV, or the whole of any other CSV file. Without shuffling, each
    worker holds about 32 MB of rows and one stored row group instead.
    """

    _budget = ROWS

    def __init__(
        self,
        source: PathSource,
        columns: Sequence[str] | None = None,
        *,
        batch_size: int = 32,
        dtypes: Mapping[str, DTypeLike] | None = None,
        shuffle: bool = False,
        shuffle_buffer: int | None = None,
        seed: int = 0,
        workers: int | None = None,
        drop_last: bool = False,
        on_error: Literal["raise", "skip"] = "raise",
        rank: int | None = None,
        world_size: int | None = None,
        repeat_samples: bool | None = None,
        delimiter: str | None = None,
        decimal: Literal[".", ","] | None = None,
        day_first: bool | None = None,
        encoding: str | None = None,
        header: int | Sequence[str] | None = None,
        quotes: bool | None = None,
        storage_options: Mapping[str, Any] | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_size: float | str = DEFAULT_CACHE_SIZE,
        output: Output = "numpy",
        device: object = "cpu",
    ) -> None:
        require("pyarrow", "tables", "TableLoader")
        from headrace._loading.samples.tables.columns import chosen_dtypes
        from headrace._loading.samples.tables.layout import CsvOptions
        from headrace._loading.samples.tables.parquet import ParquetTable
        from headrace._loading.tables.dataset import Dataset, open_tables

        super().__init__(
            batch_size=batch_size,
            shuffle=shuffle,
            shuffle_buffer=shuffle_buffer,
            seed=seed,
            workers=min(_machine.usable_cores(), _USUAL_WORKERS) if workers is None else workers,
            drop_last=drop_last,
            on_error=on_error,
            rank=rank,
            world_size=world_size,
            repeat_samples=repeat_samples,
            output=output,
            device=device,
        )
        names, chosen = _checked_columns(columns), chosen_dtypes(dtypes)
        options = CsvOptions(delimiter, decimal, day_first, encoding, header, quotes)
        remote = Remote(storage_options, cache_dir, cache_size, self._runtime)
        if not (sources := source_names(source)):
            raise ValueError("source is an empty list")
        files = find_tables(sources, remote)
        with closing(Threads(min(self._workers, len(files)), "survey")) as threads:
            try:
                tables = open_tables(files, names, chosen, options, threads, self._bad_samples.report)
            except BaseException:
                self.close()  # Ends any download that a thread waits for.
                raise
        self._table = Dataset(tables, sources, names, chosen)
        self._parquet = any(isinstance(table, ParquetTable) for table in tables)
        self._attach(self._table)

    @property
    def dtypes(self) -> dict[str, np.dtype[Any]]:
        """Each column's dtype as NumPy has it. That of lists of a fixed size has a `shape`."""
        from headrace._loading.samples.tables.arrays import stored

        return {name: stored(dtype) for name, dtype in self._table.dtypes.items()}

    def _load(self, share: Share, epoch: int) -> Generator[Loaded[dict[str, Any]], None, None]:
        from headrace._loading.tables.streaming import load

        assert isinstance(share, BufferedShare)
        return load(self._table, share, self._batch_size, self._runtime, self._workers, parquet=self._parquet)


def _checked_columns(columns: Sequence[str] | None) -> list[str] | None:
    if columns is None:
        return None
    names = list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError(f"columns must be a list of one or more names, not {columns!r}")
    return list(dict.fromkeys(names))
