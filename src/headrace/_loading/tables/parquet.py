"""A Parquet file, whose shards are its row groups."""

import io
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from headrace._loading.errors import SampleError
from headrace._loading.tables.arrays import to_numpy
from headrace._loading.tables.columns import EXACT_IN_FLOAT, TEXT, Content, dtype_of
from headrace._loading.tables.files import File, LocalFile
from headrace._loading.tables.pieces import DamageError, Dtypes, Piece, converted_piece

_PIECE_BYTES = 32 << 20
_WHOLE_BYTES = 128 << 20  # Of a larger row group, each column is read bit by bit.
_GAP_BYTES = 1 << 20  # Reading past less than this is cheaper than another request.
_CODE_BYTES = 3  # Text that takes less for each row is stored as a dictionary's codes.


class ParquetTable:
    def __init__(self, file: File, wanted: Collection[str] | None) -> None:
        self.file = file
        self._metadata: pq.FileMetaData = None
        with self._open([]) as reader:
            self._metadata, schema = reader.metadata, reader.schema_arrow
            self._leaves: dict[str, list[int]] = {}
            for leaf, path in enumerate(reader.reader.column_paths):
                self._leaves.setdefault(path[0], []).append(leaf)
        self.names = list(schema.names)
        groups = [self._metadata.row_group(group) for group in range(self._metadata.num_row_groups)]
        self.sizes = [group.num_rows for group in groups]
        self._firsts = [0, *accumulate(self.sizes)]
        self._texts = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}
        self.contents = {
            f.name: self._content(f, groups) for f in schema if wanted is None or f.name in wanted
        }

    def part(self, shard: int) -> str:
        return f"row group {shard}"

    def read(self, shard: int, start: int, stop: int, dtypes: Dtypes) -> Generator[Piece, None, None]:
        conversions = {name: partial(to_numpy, dtype=dtype) for name, dtype in dtypes.items()}
        first = 0
        for batch in self._batches(shard, dtypes):
            skip = max(start - first, 0)
            if len(part := batch[skip : stop - first]):
                columns = {name: (part.column(name), convert) for name, convert in conversions.items()}
                error = partial(self._error, self._firsts[shard] + first + skip)
                yield converted_piece(columns, dtypes, range(len(part)), {}, error)
            if (first := first + len(batch)) >= stop:
                return

    def _error(self, first: int, row: int, cause: str) -> SampleError:
        return SampleError(self.file.name, f"row {first + row}", cause)

    def _batches(self, shard: int, dtypes: Dtypes) -> Iterator[pa.RecordBatch]:
        group = self._metadata.row_group(shard)
        chunks = {name: [group.column(leaf) for leaf in self._leaves[name]] for name in dtypes}
        sizes = {name: sum(chunk.total_uncompressed_size for chunk in chunks[name]) for name in dtypes}
        decoded = sum(max(sizes[name], dtypes[name].itemsize * group.num_rows) for name in dtypes)
        pieces = decoded // _PIECE_BYTES + 1
        texts = (name for name in self._texts if name in dtypes and dtypes[name] == TEXT)
        coded = [name for name in texts if sizes[name] < _CODE_BYTES * group.num_rows]
        # Other workers read other groups, but can be only one piece ahead in each.
        threads = pieces > 1 and isinstance(self.file, LocalFile)
        with self._open([chunk for each in chunks.values() for chunk in each], coded) as reader:
            yield from reader.iter_batches(-(-group.num_rows // pieces), [shard], list(dtypes), threads)

    @contextmanager
    def _open(
        self, chunks: list[pq.ColumnChunkMetaData], coded: list[str] | None = None
    ) -> Iterator[pq.ParquetFile]:
        whole = sum(chunk.total_compressed_size for chunk in chunks) <= _WHOLE_BYTES
        if isinstance(self.file, LocalFile):
            source, buffer = pa.OSFile(bytes(self.file.checked_path())), 1 << 20
        else:
            source, buffer = _Fetched(self.file, _spans(chunks) if whole else []), 8 << 20
        try:
            with source:
                yield pq.ParquetFile(
                    source,
                    metadata=self._metadata,
                    read_dictionary=coded,
                    buffer_size=0 if whole else buffer,
                    pre_buffer=False,
                    page_checksum_verification=True,
                )
        except (OSError, pa.ArrowException) as error:
            if isinstance(source, _Fetched) and source.failure:
                raise source.failure from None
            if isinstance(error, MemoryError):
                raise
            raise DamageError(f"its Parquet data is damaged ({str(error).strip()})") from error

    def _content(self, field: pa.Field, groups: list[pq.RowGroupMetaData]) -> Content:
        dtype = dtype_of(field.type)
        if dtype is None or dtype.base.kind not in "biu":
            return Content(dtype, nulls=dtype is None)
        nulls, bounds, leaf = False, [0], self._leaves[field.name][0]
        for shard, group in enumerate(groups):
            known = group.column(leaf).statistics
            if known and known.has_null_count and (known.has_min_max or not known.num_values):
                nulls |= known.null_count > 0
                bounds += [known.min, known.max] if known.has_min_max else []
            elif group.num_rows:
                # The writer left no statistics. Damage is reported when the group's turn comes.
                with suppress(DamageError):
                    for batch in self._batches(shard, {field.name: dtype}):
                        values = getattr(batch.column(0), "storage", batch.column(0))
                        while pa.types.is_fixed_size_list(values.type):
                            nulls, values = nulls or values.null_count > 0, values.flatten()
                        nulls |= values.null_count > 0
                        bounds += [bound or 0 for bound in pc.min_max(values).as_py().values()]
        return Content(dtype, nulls, wide=max(map(abs, bounds)) > EXACT_IN_FLOAT)


def _spans(chunks: list[pq.ColumnChunkMetaData]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    starts = [min(c.dictionary_page_offset or c.data_page_offset, c.data_page_offset) for c in chunks]
    for start, size in sorted(zip(starts, (chunk.total_compressed_size for chunk in chunks), strict=True)):
        joined = spans and start - spans[-1][1] <= _GAP_BYTES
        spans.append((spans.pop()[0] if joined else start, start + size))
    return spans


class _Fetched(io.RawIOBase):
    """A remote file with some spans in memory. Any other read is one request."""

    def __init__(self, file: File, spans: list[tuple[int, int]]) -> None:
        self._file, self._at = file, 0
        self._held = [(start, memoryview(file.read(start, stop))) for start, stop in spans]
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
