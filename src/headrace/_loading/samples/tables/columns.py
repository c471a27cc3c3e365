"""The one dtype that a column has in every batch, from what each file holds."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa

OBJECT = np.dtype(object)
TEXT = np.dtype(str)
"""Stands for objects that are strings."""
EXACT_IN_FLOAT = 2**53

_INT64_DIGITS = 18


@dataclass(frozen=True)
class Content:
    """What one file has in a column."""

    dtype: np.dtype[Any] | None
    """As it would be without nulls. None if there is no value to tell it."""
    nulls: bool = False
    wide: bool = False
    """Whether there are integers that float64 would round, or times that nanoseconds cannot reach."""
    spelled: bool = False
    """Whether the values are written out, and so can be had as text."""
    doubt: Callable[[], str] | None = None
    """Says why they can be had only as text."""


def dtype_of(kind: pa.DataType) -> np.dtype[Any] | None:
    """A list of fixed size gives a dtype with a shape."""
    types = pa.types
    if types.is_null(kind):
        return None
    if isinstance(kind, pa.FixedShapeTensorType) and (axes := kind.permutation or []) == sorted(axes):
        return _shaped(kind.value_type, tuple(kind.shape))
    if isinstance(kind, pa.BaseExtensionType):
        return dtype_of(kind.storage_type)
    if types.is_dictionary(kind):
        return dtype_of(kind.value_type)
    if types.is_fixed_size_list(kind):
        return _shaped(kind.value_type, (kind.list_size,))
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return TEXT
    if types.is_boolean(kind):
        return np.dtype(bool)
    if types.is_integer(kind) or types.is_floating(kind):
        letter = "f" if types.is_floating(kind) else "i" if types.is_signed_integer(kind) else "u"
        return np.dtype(f"{letter}{kind.byte_width}")
    if types.is_decimal(kind) and (kind.scale or kind.precision <= _INT64_DIGITS):
        return np.dtype(np.float64 if kind.scale else np.int64)
    if types.is_date(kind):
        return np.dtype("datetime64[D]")
    if types.is_timestamp(kind):
        return np.dtype(f"datetime64[{kind.unit}]")
    if types.is_duration(kind) or types.is_time(kind):
        return np.dtype(f"timedelta64[{kind.unit}]")
    return OBJECT


def _shaped(item: pa.DataType, shape: tuple[int, ...]) -> np.dtype[Any]:
    dtype = dtype_of(item)
    if dtype is None or dtype.base.kind not in "biuf" or 0 in shape:
        return OBJECT
    return np.dtype((dtype.base, shape + dtype.shape))


def common_dtype(name: str, contents: Mapping[str, Content]) -> np.dtype[Any]:
    """`contents` go by the names of their files."""
    found = {each.dtype: file for file, each in contents.items() if each.dtype is not None}
    if not found:
        return TEXT
    if len({(d.shape, "f" if d.base.kind in "iu" else d.base.kind) for d in found}) > 1:
        if all(each.spelled or each.dtype is None or each.dtype == TEXT for each in contents.values()):
            return TEXT
        places = " and ".join(f"{'text' if d == TEXT else d} in {file}" for d, file in found.items())
        raise ValueError(f"column {name!r} is {places}; choose one with dtypes={{{name!r}: ...}}")
    if (first := next(iter(found))) in (TEXT, OBJECT):
        return first
    base = np.result_type(*(dtype.base for dtype in found))
    if base.kind in "biu" and any(each.nulls for each in contents.values()):
        base = np.dtype(np.float64)
    if base.kind == "f" and any(each.wide for each in contents.values()):
        return OBJECT
    if base == "datetime64[ns]" and any(each.wide for each in contents.values()):
        base = np.dtype("datetime64[us]")
    return np.dtype((base, first.shape)) if first.shape else base


def chosen_dtypes(dtypes: Mapping[str, Any] | None) -> dict[str, np.dtype[Any]]:
    if not isinstance(dtypes, Mapping | None):
        raise TypeError(f'dtypes must map names to dtypes, as {{"price": "float32"}} does, not {dtypes!r}')
    chosen = {}
    for name, given in (dtypes or {}).items():
        try:
            dtype = chosen[name] = np.dtype(given)
            if dtype not in (TEXT, OBJECT):
                pa.from_numpy_dtype(dtype.base)
            usable = dtype in (TEXT, OBJECT) or (dtype.base.kind in "biufMm" and dtype.itemsize > 0)
        except (TypeError, ValueError, NotImplementedError):
            usable = False
        if not usable:
            raise ValueError(
                f"dtypes[{name!r}] must be str, object, or a NumPy dtype of numbers, booleans or times, "
                f'such as "float32", ("float32", 768) or "datetime64[s]", not {given!r}'
            )
    return chosen


def check_names(file: str, held: list[str], names: list[str], named: bool) -> None:
    """Raises ValueError unless the file holds each of the names once. The user may have `named` them."""
    counts = Counter(held)
    for name in names:
        if counts[name] > 1:
            raise ValueError(f"{file} has several columns {name!r}; leave them out of columns=")
        if not counts[name]:
            alike = {each.lower(): each for each in held}
            close = [f"; did you mean {alike[each]!r}?" for each in get_close_matches(name.lower(), alike, 1)]
            remedy = "".join(close) if named else "; name those that all files have in columns="
            raise ValueError(f"{file} has no column {name!r}, only {held}{remedy}")
