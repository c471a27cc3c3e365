"""Tables that are objects in the user's program. A library is never imported to recognise its objects."""

import sys
from collections.abc import Collection, Mapping, Set
from typing import Any

import numpy as np

from headrace._loading.extras import require
from headrace._loading.samples.from_tables.columns import Categories, PythonColumn, Table, TableColumn


def is_table(source: object) -> bool:
    """A single column, such as a pandas Series, is not: it is a list of paths."""
    kind = type(source)
    is_column = hasattr(kind, "dtype") or hasattr(kind, "type")
    return (
        isinstance(source, Mapping)
        or (hasattr(kind, "__arrow_c_stream__") and not is_column)
        or _is(source, "pandas", "DataFrame")
        or _is(source, "datasets", "Dataset")
        or _is(source, "datasets", "IterableDataset")
    )


def table_of(source: Any) -> Table:
    if _is(source, "datasets", "IterableDataset") or _is(source, "datasets", "IterableDatasetDict"):
        raise TypeError(
            f"an {type(source).__name__} can only be read forwards; "
            "load it without streaming=True, or give the paths or URLs of its Parquet files"
        )
    if _is(source, "datasets", "DatasetDict"):
        raise TypeError(
            f"a DatasetDict holds the splits {', '.join(map(str, source))}; "
            f'choose one, as in dataset["{next(iter(source), "train")}"]'
        )
    if _is(source, "datasets", "Dataset"):
        return _of_dataset(source)
    if _is(source, "pandas", "DataFrame"):
        levels = [name for name in source.index.names if name is not None and name not in source.columns]
        indexes = [(name, source.index.get_level_values(name)) for name in levels]
        return _of_columns("the DataFrame", [*indexes, *source.items()])
    if isinstance(source, Mapping):
        return _of_columns("the dictionary", list(source.items()))
    arrow = require("pyarrow", "tables", f"A {type(source).__name__}")
    from headrace._loading.samples.from_tables.arrow import table_of_arrow

    return table_of_arrow("the table", source if isinstance(source, arrow.Table) else arrow.table(source))


def _is(source: object, module: str, name: str) -> bool:
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def _of_dataset(dataset: Any) -> Table:
    """From its Arrow data, so no feature is decoded and no transform runs."""
    from headrace._loading.samples.from_tables.arrow import ArrowColumn

    mapping = dataset._indices  # What shuffle, select and filter leave. It has no public name.
    rows = None if mapping is None else mapping.column(0).to_numpy().astype(np.intp)
    return Table(
        "the Dataset",
        {name: ArrowColumn(dataset.data, name, rows) for name in dataset.column_names},
        {name: list(f.names) for name, f in dataset.features.items() if _is(f, "datasets", "ClassLabel")},
    )


def _of_columns(name: str, pairs: list[tuple[Any, Any]]) -> Table:
    columns: dict[str, TableColumn] = {}
    for title, values in ((str(title), values) for title, values in pairs):
        if title in columns:
            raise ValueError(f"{name} has two columns called {title!r}; rename one")
        is_ordered = hasattr(values, "__len__") and not isinstance(values, str | bytes | Mapping | Set)
        if not is_ordered or getattr(values, "ndim", 1) == 0:
            raise TypeError(
                f"{name} must hold columns, such as lists or arrays with a value for each sample, "
                f"but {title!r} is of type {type(values).__name__}"
            )
        columns[title] = _column(values)
        first = next(iter(columns))
        if len(columns[title]) != len(columns[first]):
            raise ValueError(
                f"{name} has {len(columns[first]):,} values in {first!r}, "
                f"but {len(columns[title]):,} in {title!r}; each column needs one for each sample"
            )
    return Table(name, columns)


def _column(values: Collection[Any]) -> TableColumn:
    """What could be changed later is copied."""
    if any(_is(values, "pandas", name) for name in ("Series", "Index", "Categorical")):
        return _pandas_column(sys.modules["pandas"].Series(values))
    if _is(values, "pyarrow", "Array") or _is(values, "pyarrow", "ChunkedArray"):
        from headrace._loading.samples.from_tables.arrow import ArrowColumn

        return ArrowColumn.of(values)
    if _is(values, "torch", "Tensor"):
        values = values.numpy(force=True)  # type: ignore[attr-defined]
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.dtype.kind in "biufc":
            return PythonColumn(array.copy())
        values = list(array) if array.dtype.kind in "mM" else array.tolist()
    return PythonColumn.of(list(values))


def _pandas_column(series: Any) -> TableColumn:
    if getattr(series.dtype, "storage", "").startswith("pyarrow"):
        return _column(series.array.__arrow_array__())
    if series.dtype.kind in "biufc" and (isinstance(series.dtype, np.dtype) or not series.hasnans):
        return PythonColumn(series.to_numpy(getattr(series.dtype, "numpy_dtype", None), copy=True))
    objects = series.astype(object).to_numpy(copy=True)
    objects[series.isna().to_numpy()] = None
    if series.dtype.name != "category":
        return PythonColumn(objects)
    kinds = series.cat
    return PythonColumn(objects, Categories(kinds.categories.tolist(), np.array(kinds.codes), kinds.ordered))
