"""Folders such as `year=2024`, in which Hive, Spark and pyarrow keep a column's values."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from headrace._loading.remote.urls import Url, is_url
from headrace._loading.samples.tables.columns import EXACT_IN_FLOAT, Content, dtype_of
from headrace._loading.samples.tables.spelling import SPELLINGS

_NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_columns(
    sources: Sequence[str], files: Sequence[str], texts: Collection[str] = ()
) -> dict[str, pa.Array]:
    """A value for each of the files, null where it lies in no such folder. Those among `texts` stay text.

    Only folders below the one that holds all of `sources` count, so `runs/lr=0.1/results` has no column `lr`.
    """
    if not any("=" in name for name in files):
        return {}
    folders = [name.split("/")[:-1] for name in files]
    roots = [str(Url.parse(s) if is_url(s) else Path(s).expanduser().absolute()).split("/") for s in sources]
    levels = zip(*roots, *folders, strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    found = [
        {
            unquote(name): None if value in (_NULL, "") else unquote(value)
            for name, sign, value in pairs
            if name and sign
        }
        for pairs in ((folder.partition("=") for folder in path[shared:]) for path in folders)
    ]
    names = dict.fromkeys(name for values in found for name in values)
    cells = {name: pa.array([values.get(name) for values in found], pa.string()) for name in names}
    return {name: each if name in texts else _typed(each) for name, each in cells.items()}


def content_of(value: pa.Array) -> Content:
    """What a file has in a partition's column, from its one value."""
    wide = pa.types.is_integer(value.type) and abs(value[0].as_py() or 0) > EXACT_IN_FLOAT
    return Content(dtype_of(value.type), value.null_count > 0, wide, spelled=True)


def _typed(cells: pa.Array) -> pa.Array:
    """Programs write these names, so only the plain spellings count, and `NA` and `007` are text."""
    values = cells.drop_null().unique().to_pylist()
    for spelling in SPELLINGS:
        plain = spelling.decimal == "." or not spelling.rewrites
        if plain and values and all(map(spelling.fits, values)):
            with suppress(pa.ArrowInvalid):
                return cells.cast(spelling.type)
    return cells
