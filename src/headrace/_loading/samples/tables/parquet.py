"""A Parquet file, whose shards are its row groups."""

from collections.abc import Collection, Generator, Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from headrace._loading.errors import DamageError, SampleError
from headrace._loading.samples.tables.arrays import to_numpy
from headrace._loading.samples.tables.columns import EXACT_IN_FLOAT, TEXT, Content, dtype_of
from headrace._loading.samples.tables.parquet_file import ParquetFile
from headrace._loading.samples.tables.pieces import Conversion, Dtypes, Piece, converted_piece
from headrace._loading.samples.tables.texts import checked_text
from headrace._loading.samples.whole_files import LocalFile, WholeFile

_PIECE_BYTES = 32 << 20
_SPARING_PIECE_BYTES = 2 << 20
_COLUMN_BYTES = 2 << 20  # A reader holds a column's dictionary and one page, each usually up to 1 MiB.
_NANOSECONDS_REACH = 2**63 // 1000  # In microseconds from 1970.
_CODE_BYTES = 3  # Text that takes less for each row is stored as a dictionary's codes.


class ParquetTable:
    def __init__(self, file: WholeFile, wanted: Collection[str] | None) -> None:
        self.file = file
        self._parquet = ParquetFile(file)
        self.sizes, self.checksum = self._parquet.sizes, self._parquet.checksum
        self._settle_old_timestamps(wanted)
        schema = self._parquet.schema
        self.names = list(schema.names)
        self._firsts = [0, *accumulate(self.sizes)]
        self._texts = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}
        self.contents = {f.name: self._content(f) for f in schema if wanted is None or f.name in wanted}
        self.decoded_bytes, self.open_bytes = self._memory()

    def part(self, shard: int) -> str:
        return f"row group {shard}"

    def read(
        self, shard: int, start: int, stop: int, dtypes: Dtypes, sparing: bool
    ) -> Generator[Piece, None, None]:
        conversions: dict[str, Conversion] = {
            name: checked_text if dtype == TEXT else partial(to_numpy, dtype=dtype)
            for name, dtype in dtypes.items()
        }
        first = 0
        for batch in self._batches(shard, dtypes, sparing):
            skip = max(start - first, 0)
            if len(part := batch[skip : stop - first]):
                columns = {name: (part.column(name), convert) for name, convert in conversions.items()}
                error = partial(self._error, self._firsts[shard] + first + skip)
                yield converted_piece(columns, dtypes, range(len(part)), {}, error)
            if (first := first + len(batch)) >= stop:
                return

    def _memory(self) -> tuple[int, int]:
        """Judged by the largest row group."""
        if not any(self.sizes):
            return 0, 0
        rows, decoded, pages = max(self.sizes), 0, 0
        for field in self._parquet.schema:
            chunks = self._parquet.chunks(self.sizes.index(rows), field.name)
            stored = [chunk.total_uncompressed_size for chunk in chunks]
            decoded += max(
                sum(stored), rows * (TEXT if (dtype := dtype_of(field.type)) is None else dtype).itemsize
            )
            pages += sum(min(2 * size, _COLUMN_BYTES) for size in stored)
        return decoded * sum(self.sizes) // rows, pages + min(decoded, _SPARING_PIECE_BYTES)

    def _error(self, first: int, row: int, cause: str) -> SampleError:
        return SampleError(self.file.name, f"row {first + row}", cause)

    def _batches(self, shard: int, dtypes: Dtypes, sparing: bool = False) -> Iterator[pa.RecordBatch]:
        rows, chunks = self.sizes[shard], {name: self._parquet.chunks(shard, name) for name in dtypes}
        sizes = {name: sum(chunk.total_uncompressed_size for chunk in chunks[name]) for name in dtypes}
        decoded = sum(max(sizes[name], dtypes[name].itemsize * rows) for name in dtypes)
        pieces = decoded // (_SPARING_PIECE_BYTES if sparing else _PIECE_BYTES) + 1
        texts = (name for name in self._texts if name in dtypes and dtypes[name] == TEXT)
        coded = [name for name in texts if sizes[name] < _CODE_BYTES * rows and _can_stay_coded(chunks[name])]
        # Other workers read other groups, but can be only one piece ahead in each.
        threads = pieces > 1 and not sparing and isinstance(self.file, LocalFile)
        with self._parquet.open(
            [chunk for each in chunks.values() for chunk in each], coded, sparing
        ) as reader:
            yield from reader.iter_batches(-(-rows // pieces), [shard], list(dtypes), threads)

    def _settle_old_timestamps(self, wanted: Collection[str] | None) -> None:
        """INT96 has both nanoseconds and far dates, and datetime64 only either. Spark writes microseconds."""
        parquet = self._parquet
        columns = [name for name in parquet.int96_columns if wanted is None or name in wanted]
        by_spark = any(key.startswith(b"org.apache.spark") for key in parquet.metadata.metadata or ())
        if (
            not columns
            or by_spark
            or not all(pa.types.is_timestamp(parquet.schema.field(n).type) for n in columns)
        ):
            return
        for shard in (shard for shard, rows in enumerate(self.sizes) if rows):
            chunks = [chunk for name in columns for chunk in parquet.chunks(shard, name)]
            with suppress(DamageError), parquet.open(chunks) as reader:
                for batch in reader.iter_batches(row_groups=[shard], columns=columns, use_threads=False):
                    bounds = [pc.min_max(column.cast(pa.int64())).as_py() for column in batch.columns]
                    if any(
                        abs(bound or 0) >= _NANOSECONDS_REACH for each in bounds for bound in each.values()
                    ):
                        return
        parquet.read_int96_as("ns")

    def _content(self, field: pa.Field) -> Content:
        dtype = dtype_of(field.type)
        if dtype is None or dtype.base.kind not in "biu":
            far = field.name in self._parquet.int96_columns and field.type == pa.timestamp("us")
            return Content(dtype, nulls=dtype is None, wide=far)
        nulls, bounds = False, [0]
        for shard, rows in enumerate(self.sizes):
            known = self._parquet.chunks(shard, field.name)[0].statistics
            if known and known.has_null_count and (known.has_min_max or not known.num_values):
                nulls |= known.null_count > 0
                bounds += [known.min, known.max] if known.has_min_max else []
            elif rows:
                # The writer left no statistics. Damage is reported when the group's turn comes.
                with suppress(DamageError):
                    for batch in self._batches(shard, {field.name: dtype}):
                        values = getattr(batch.column(0), "storage", batch.column(0))
                        while pa.types.is_fixed_size_list(values.type):
                            nulls, values = nulls or values.null_count > 0, values.flatten()
                        nulls |= values.null_count > 0
                        bounds += [bound or 0 for bound in pc.min_max(values).as_py().values()]
        return Content(dtype, nulls, wide=max(map(abs, bounds)) > EXACT_IN_FLOAT)


def _can_stay_coded(chunks: list[pq.ColumnChunkMetaData]) -> bool:
    """Arrow cannot read delta-encoded text as a dictionary."""
    return not any(encoding.startswith("DELTA") for chunk in chunks for encoding in chunk.encodings)
