"""Refusing Delta Lake, Iceberg and Hudi, whose Parquet files also hold deleted rows and old versions."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from headrace._loading.remote.failures import RemoteDeniedError
from headrace._loading.samples.listings.trees import BucketTree, SourceTree

# The folder that marks each format, and what it holds.
_FORMATS = {
    "Delta Lake": ("_delta_log", ""),
    "Hudi": (".hoodie", ""),
    "Iceberg": ("metadata", r".*\.metadata\.json(\.gz)?$"),
}
_MARKS = {name: re.compile(rf"(^|/){re.escape(folder)}/{held}") for name, (folder, held) in _FORMATS.items()}


def refuse_managed(tree: SourceTree, parquet: list[str]) -> None:
    """Raises ValueError if such a table's log lies in a folder above one of these files."""
    tables = _in_bucket(tree, parquet) if isinstance(tree, BucketTree) else _on_disk(tree.root, parquet)
    for folder, name in tables if parquet else []:
        raise ValueError(
            f"{folder} is a table in the {name} format, whose Parquet files also hold deleted rows and old "
            "versions; export its current rows to plain Parquet with that format's own library, "
            "and load those"
        )


def _on_disk(root: str, parquet: list[str]) -> Iterator[tuple[object, str]]:
    folders = {Path(root, name).parent for name in parquet}
    real_folders = (folder.resolve() for folder in folders)
    for folder in dict.fromkeys(above for real in real_folders for above in (real, *real.parents)):
        for name, (marker, _) in _FORMATS.items():
            with (
                suppress(FileNotFoundError, NotADirectoryError, PermissionError),
                os.scandir(folder / marker) as held,
            ):
                if any(_MARKS[name].search(f"{marker}/{entry.name}") for entry in held):
                    yield folder, name


def _in_bucket(tree: BucketTree, parquet: list[str]) -> Iterator[tuple[object, str]]:
    """A log is among the listed keys, or lies above a prefix that is a partition or a `data` folder."""
    paths = [tree.root.path + name for name in parquet]
    for name, mark in _MARKS.items():
        for root in {key[: found.end(1)] for key in tree.keys if (found := mark.search(key))}:
            if any(path.startswith(root) for path in paths):
                yield tree.root.at(root), name
    for above in {_table_above(tree.root.path + start) for start in tree.listed} - {None}:
        for name, (marker, _) in _FORMATS.items():
            with suppress(RemoteDeniedError):
                if any(map(_MARKS[name].search, tree.remote.objects_under(tree.root.at(f"{above}{marker}")))):
                    yield tree.root.at(f"{above}"), name


def _table_above(prefix: str) -> str | None:
    parts = prefix.strip("/").split("/")
    depth = len(parts)
    while parts and ("=" in parts[-1] or parts[-1] == "data"):
        parts.pop()
    return None if len(parts) == depth else "".join(f"{part}/" for part in parts)
