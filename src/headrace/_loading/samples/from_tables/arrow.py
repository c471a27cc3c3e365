"""Columns that Arrow holds. Their bytes stay where they are, which may be a memory-mapped file."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from headrace._loading.samples.columns import Names, Rows
from headrace._loading.samples.from_tables.columns import Categories, Kind, Numbers, Table, with_gaps


@dataclass(frozen=True)
class ArrowColumn:
    table: Any
    """Arrow's, or Hugging Face's, which pickles as the names of its files."""
    name: str
    rows: Rows | None = None
    """Those that count, where a Dataset was shuffled or filtered."""

    @classmethod
    def of(cls, array: pa.Array | pa.ChunkedArray) -> "ArrowColumn":
        return cls(pa.table({"values": array}), "values")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.table, self.name, self.rows)

    def __len__(self) -> int:
        return len(self.array if self.rows is None else self.rows)

    @cached_property
    def array(self) -> pa.ChunkedArray:
        return self.table.column(self.name)

    @property
    def kind(self) -> Kind:
        return kind_of(self.array.type)

    def take(self, rows: Rows) -> list[Any]:
        """Cell by cell, since Arrow's own `take` may first join all chunks into a copy."""
        rows = rows if self.rows is None else self.rows[rows]
        chunks, starts = self._chunks
        numbers = starts.searchsorted(rows, side="right") - 1
        places = zip(numbers.tolist(), (rows - starts[numbers]).tolist(), strict=True)
        return [chunks[number][place].as_py() for number, place in places]

    def numbers(self) -> Numbers | None:
        if dtype_of(self.array.type, any_length=True) is None:
            return None
        array = self._chosen(self.array)
        is_null = array.is_null().to_numpy(zero_copy_only=False)
        if (present := _stacked(array.drop_null() if array.null_count else array)) is None:
            return None
        return Numbers(with_gaps(present, is_null) if array.null_count else present, is_null)

    def categories(self) -> Categories | None:
        if pa.types.is_dictionary(self.array.type):
            coded = self._chosen(self.array.unify_dictionaries())
        elif self.kind is Kind.TEXT:
            coded = self._chosen(self.array.cast(pa.large_string())).dictionary_encode()
        else:
            return None
        codes = coded.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        return Categories(coded.dictionary.to_pylist(), codes, coded.type.ordered)

    def paths(self) -> Names:
        array = self.array
        if pa.types.is_struct(array.type) and array.type.get_field_index("path") >= 0:
            array = pc.struct_field(array, "path")
        if kind_of(array.type) is Kind.FILES or not len(self):
            return Names(b"", np.zeros(len(self) + 1, np.int64))
        if pa.types.is_dictionary(array.type):
            array = pa.chunked_array(
                [c.dictionary.cast(pa.large_string()).take(c.indices) for c in array.chunks]
            )
        texts = self._chosen(array.cast(pa.large_string())).fill_null("")
        names = _names(texts)
        return _names(pc.replace_substring(texts, "\0", "\ufffd")) if b"\0" in names.text else names

    def sizes(self) -> NDArray[np.int64]:
        sizes = np.concatenate([_sizes(chunk) for chunk in self.array.chunks])
        return sizes if self.rows is None else sizes[self.rows]

    @cached_property
    def _chunks(self) -> tuple[list[pa.Array], Rows]:
        chunks = self.array.chunks
        return chunks, np.cumsum([0, *map(len, chunks[:-1])])

    def _chosen(self, array: pa.ChunkedArray) -> pa.Array:
        joined = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
        return joined if self.rows is None else joined.take(self.rows)


def table_of_arrow(name: str, table: pa.Table) -> Table:
    names = table.column_names
    if twice := [each for each in names if names.count(each) > 1]:
        raise ValueError(f"{name} has two columns called {twice[0]!r}; rename one")
    return Table(name, {n: ArrowColumn.of(table.column(n)) for n in names}, class_names_in(table.schema))


def joined_arrow(columns: Sequence[ArrowColumn]) -> ArrowColumn | None:
    """None if their types differ."""
    if len(types := {column.array.type for column in columns} - {pa.null()}) > 1:
        return None
    kind = next(iter(types), pa.null())
    chunks = (chunk for column in columns for chunk in column.array.chunks)
    return ArrowColumn.of(
        pa.chunked_array([c if c.type == kind else pa.nulls(len(c), kind) for c in chunks], kind)
    )


def kind_of(kind: pa.DataType) -> Kind:
    if pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
        content = kind.field("bytes").type
        return Kind.FILES if pa.types.is_null(content) or kind_of(content) is Kind.FILES else Kind.OTHER
    if pa.types.is_dictionary(kind):
        return Kind.TEXT if kind_of(kind.value_type) is Kind.TEXT else Kind.OTHER
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind):
        return Kind.FILES
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return Kind.TEXT
    return Kind.INTEGERS if pa.types.is_integer(kind) else Kind.OTHER


def dtype_of(kind: pa.DataType, any_length: bool = False) -> np.dtype[Any] | None:
    """Of numbers, booleans and vectors of them. Lists count only with `any_length`."""
    if isinstance(kind, pa.BaseExtensionType):
        return dtype_of(kind.storage_type, any_length)
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    if pa.types.is_fixed_size_list(kind) or (is_list and any_length):
        return dtype_of(kind.value_type, any_length)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return np.result_type(np.asarray(pa.array([], kind)))
    return None


def class_names_in(schema: pa.Schema) -> dict[str, list[str]]:
    """Of each column that Hugging Face's metadata calls a ClassLabel."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: list(feature["names"])
            for column, feature in features.items()
            if column in schema.names and isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}


def _stacked(array: pa.Array) -> NDArray[Any] | None:
    """None if its lists differ in length, or have gaps that NaN cannot fill."""
    if isinstance(array.type, pa.FixedShapeTensorType) and len(array):
        return np.array(array.to_numpy_ndarray())
    if isinstance(array.type, pa.BaseExtensionType):
        return _stacked(array.storage)
    if array.null_count and not pa.types.is_floating(array.type):
        return None
    if not pa.types.is_nested(array.type):
        return np.array(array.to_numpy(zero_copy_only=False))
    lengths = pc.list_value_length(array).to_numpy()
    if not len(array) or lengths.min() != lengths.max() or (inner := _stacked(array.flatten())) is None:
        return None
    return inner.reshape(len(array), -1, *inner.shape[1:])


def _names(texts: pa.LargeStringArray) -> Names:
    _, offsets, text = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return Names(text[int(bounds[0]) : int(bounds[-1])].to_pybytes() if text else b"", bounds - bounds[0])


def _sizes(files: pa.Array) -> NDArray[np.int64]:
    if pa.types.is_struct(files.type):
        files = pc.struct_field(files, "bytes")
    if pa.types.is_null(files.type) or not len(files):
        return np.full(len(files), -1)
    if pa.types.is_binary_view(files.type):  # Each view is four words, and starts with its length.
        lengths = np.frombuffer(files.buffers()[1], np.int32, 4 * len(files), 16 * files.offset)[::4]
        return np.where(files.is_null().to_numpy(zero_copy_only=False), -1, lengths).astype(np.int64)
    return np.asarray(pc.binary_length(files).fill_null(-1), np.int64)
