"""Arrow arrays as NumPy arrays of a column's dtype."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.samples.tables.columns import OBJECT, TEXT, dtype_of

MISFITS = (ValueError, OverflowError, NotImplementedError, pa.ArrowTypeError)
"""What a conversion raises for a value that it cannot keep."""

TICKET = np.dtype("V8")
"""Stands for a row's text: see `texts.py`. Zero is a null."""

_F8 = pa.float64()


def stored(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return OBJECT if dtype == TEXT else dtype


def empty_column(rows: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Arrow's allocator uses memory again. NumPy's would have the kernel clear new pages each time."""
    if dtype.hasobject or not rows:
        return np.empty(rows, dtype)
    return np.frombuffer(pa.allocate_buffer(rows * dtype.itemsize), dtype)


def to_numpy(array: pa.Array, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Contiguous, and perhaps read-only. Only a cast to a float rounds."""
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_dictionary(array.type):
        if dtype == TEXT and len(words := array.dictionary) < len(array):  # Rows then share their strings.
            codes = array.indices.fill_null(len(words)) if array.null_count else array.indices
            return np.asarray(np.append(to_numpy(words, dtype), np.array([None])).take(codes.to_numpy()))
        array = array.dictionary_decode()
    if dtype == OBJECT:
        return _objects(array)
    if dtype == TEXT:
        return np.asarray(array.cast(pa.large_string()).to_numpy(zero_copy_only=False))
    if array.null_count and dtype.base.kind in "biu":
        raise ValueError(f"{dtype.base} has no null")
    if dtype.shape:
        return _block(array, dtype)
    if array.null_count and dtype == np.float64 and (pa.types.is_integer(array.type) or array.type == _F8):
        return _with_nans(array)
    if array.type != (target := pa.from_numpy_dtype(dtype)):
        array = _cast(array, target)
    return np.asarray(array.to_numpy(zero_copy_only=False))


def _with_nans(array: pa.Array) -> NDArray[np.float64]:
    """Arrow's own conversion branches on each value."""
    valid, data = array.buffers()
    column = empty_column(len(array), np.dtype(np.float64))
    column[:] = pa.Array.from_buffers(array.type, len(array), [None, data], 0, array.offset).to_numpy()
    _native.blank_nulls(column, np.frombuffer(valid, np.uint8), array.offset)
    return column


def _cast(array: pa.Array, target: pa.DataType) -> pa.Array:
    if pa.types.is_floating(target):
        if pa.types.is_decimal(array.type):
            array = array.cast(pa.string())  # Arrow's own cast misses the nearest float.
        array = array if pa.types.is_floating(array.type) else array.cast("f8", safe=False)
        rounded = array.cast(target)
        if target.bit_width < array.type.bit_width and _infinities(rounded) > _infinities(array):
            raise OverflowError("too large")
        return rounded
    if pa.types.is_time(array.type):
        array = array.view(f"int{array.type.bit_width}").cast("i8").view(pa.duration(array.type.unit))
    if pa.types.is_date(target) and pa.types.is_timestamp(array.type):
        moments = array.view(pa.timestamp(array.type.unit))  # In UTC.
        if not (days := moments.cast(target)).cast(moments.type).equals(moments):
            raise ValueError("a date has no time of day")  # Arrow's own cast drops it.
        return days
    return array.cast(target)


def _infinities(floats: pa.Array) -> int:
    return int(np.count_nonzero(np.isinf(floats.to_numpy(zero_copy_only=False))))


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _block(array: pa.Array, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Lists of one length, as an array with a further axis."""
    if array.null_count:
        block = np.full((len(array), *dtype.shape), None, dtype.base)
        if array.null_count < len(array):
            block[array.is_valid().to_numpy(zero_copy_only=False)] = _block(array.drop_null(), dtype)
        return block
    values = array
    while _is_list(values.type):
        if len(values) and len(set(pc.min_max(pc.list_value_length(values)).as_py().values())) > 1:
            raise ValueError("the lists differ in length")
        values = values.flatten()
    return to_numpy(values, dtype.base).reshape(len(array), *dtype.shape)


def _objects(array: pa.Array) -> NDArray[Any]:
    """Python's values, but a list of numbers is an array."""
    item = dtype_of(array.type.value_type) if _is_list(array.type) else None
    if item is None or item.kind not in "biuf":
        return np.fromiter(array.to_pylist(), OBJECT, len(array))
    values = array.flatten()
    flat = _objects(values) if values.null_count and item.kind != "f" else to_numpy(values, item)
    rows, start = np.empty(len(array), OBJECT), 0
    for row, length in enumerate(pc.list_value_length(array).to_pylist()):
        if length is not None:  # A view would keep the whole piece alive while the row waits in the pool.
            part, start = flat[start : start + length], start + length
            rows[row] = part.copy() if part.dtype == item else _with_gaps(part, item)
    return rows


def _with_gaps(part: NDArray[Any], item: np.dtype[Any]) -> NDArray[Any]:
    return part.copy() if None in part.tolist() else part.astype(item)
