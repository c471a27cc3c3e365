"""The reader for each kind of `Images` that only a table gives. Importing this needs no pyarrow."""

from collections.abc import Callable
from typing import Any

from headrace._loading.fetch.in_memory import CellReader
from headrace._loading.fetch.readers import RandomReader, StreamReader, Wanted
from headrace._loading.remote import Remote
from headrace._loading.samples.from_tables.images import CellImages
from headrace._loading.samples.from_tables.parquet_images import ParquetImages


def _parquet_reader(images: ParquetImages, wanted: Wanted, remote: Remote) -> StreamReader:
    from headrace._loading.fetch.parquet import ParquetReader

    return ParquetReader(images, wanted, remote)


READERS: dict[type, Callable[[Any, Wanted, Remote], RandomReader | StreamReader]] = {
    CellImages: CellReader,
    ParquetImages: _parquet_reader,
}
