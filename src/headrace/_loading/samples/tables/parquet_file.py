"""Opening a Parquet file, local or remote, so that a row group takes few requests."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from headrace._loading.errors import DamageError, raise_unless_bad_data
from headrace._loading.samples.whole_files import LocalFile, WholeFile

_WHOLE_BYTES = 128 << 20  # Of a larger row group, each column is read bit by bit.
_TAIL_BYTES = 64 << 10  # What Arrow reads first, in the hope that it holds the footer.
_GAP_BYTES = 1 << 20  # Reading past less than this is cheaper than another request.


class ParquetFile:
    """Making one, and reading from it, raise `DamageError`."""

    def __init__(self, file: WholeFile, metadata: pq.FileMetaData | None = None) -> None:
        """With the `metadata` of an earlier one it reads nothing, and has no `checksum`."""
        self.file = file
        self.metadata: pq.FileMetaData = metadata
        self._leaves: dict[tuple[str, ...], list[int]] = {}
        self._tail = file.read(max(file.size - _TAIL_BYTES, 0), file.size) if metadata is None else b""
        self.checksum = zlib.crc32(self._tail)
        """Of the end of the file, which has the statistics of its row groups."""
        self.int96_columns: list[str] = []
        """Those with timestamps in the old form that Spark, Hive and Impala write."""
        self._int96_unit = "us"  # In nanoseconds, the year 9999 would wrap round to 1816.
        with self.open([]) as reader:
            self.metadata, self.schema = reader.metadata, reader.schema_arrow
            for leaf, path in enumerate(reader.reader.column_paths):
                for names in {tuple(path[:1]), tuple(path[:2])}:
                    self._leaves.setdefault(names, []).append(leaf)
                if reader.schema.column(leaf).physical_type == "INT96":
                    self.int96_columns.append(path[0])
        self._tail = b""
        self.sizes = [
            self.metadata.row_group(group).num_rows for group in range(self.metadata.num_row_groups)
        ]

    def read_int96_as(self, unit: str) -> None:
        self._int96_unit = unit
        with self.open([]) as reader:
            self.schema = reader.schema_arrow

    def chunks(self, group: int, *path: str) -> list[pq.ColumnChunkMetaData]:
        """Of a column, or of one field of a struct."""
        return [self.metadata.row_group(group).column(leaf) for leaf in self._leaves[path]]

    def read(self) -> pa.Table:
        """All of it."""
        groups = range(len(self.sizes))
        with self.open(
            [c for group in groups for name in self.schema.names for c in self.chunks(group, name)]
        ) as reader:
            return reader.read(use_threads=False)

    @contextmanager
    def open(
        self, chunks: list[pq.ColumnChunkMetaData], coded: list[str] | None = None, by_page: bool = False
    ) -> Iterator[pq.ParquetFile]:
        """A reader of those chunks. It gives the columns in `coded` as dictionaries.

        `by_page` saves memory: however small the chunks are, they are read bit by bit.
        """
        whole = not by_page and sum(chunk.total_compressed_size for chunk in chunks) <= _WHOLE_BYTES
        if isinstance(self.file, LocalFile):
            source, buffer = pa.OSFile(bytes(self.file.checked_path())), 1 << (16 if by_page else 20)
        else:
            source, buffer = _Fetched(self.file, _spans(chunks) if whole else [], self._tail), 8 << 20
        try:
            with source:
                yield pq.ParquetFile(
                    source,
                    metadata=self.metadata,
                    read_dictionary=coded,
                    buffer_size=0 if whole else buffer,
                    pre_buffer=False,
                    coerce_int96_timestamp_unit=self._int96_unit,
                    page_checksum_verification=True,
                )
        except (OSError, pa.ArrowException) as error:
            if isinstance(source, _Fetched) and source.failure:
                raise source.failure from None
            raise_unless_bad_data(error)
            if isinstance(error, pa.ArrowNotImplementedError) or "Not yet implemented" in str(error):
                raise ValueError(
                    f"{self.file.name}: pyarrow cannot read it ({error}); upgrade pyarrow"
                ) from error
            raise DamageError(f"its Parquet data is damaged ({str(error).strip()})") from error


def _spans(chunks: list[pq.ColumnChunkMetaData]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    starts = [min(c.dictionary_page_offset or c.data_page_offset, c.data_page_offset) for c in chunks]
    for start, size in sorted(zip(starts, (chunk.total_compressed_size for chunk in chunks), strict=True)):
        joined = spans and start - spans[-1][1] <= _GAP_BYTES
        spans.append((spans.pop()[0] if joined else start, start + size))
    return spans


class _Fetched(io.RawIOBase):
    """A remote file with some spans in memory. Any other read is one request."""

    def __init__(self, file: WholeFile, spans: list[tuple[int, int]], tail: bytes) -> None:
        self._file, self._at = file, 0
        self._held = [(start, memoryview(file.read(start, stop))) for start, stop in spans]
        self._held.append((file.size - len(tail), memoryview(tail)))
        self.failure: OSError | None = None
        """Kept here, since Arrow may turn it into an error of its own."""

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._file.size)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        start = self._at
        stop = self._at = self._file.size if size < 0 else min(start + size, self._file.size)
        for first, held in self._held:
            if first <= start and stop <= first + len(held):
                return bytes(held[start - first : stop - first])
        try:
            return self._file.read(start, stop)
        except OSError as error:
            self.failure = error
            raise
