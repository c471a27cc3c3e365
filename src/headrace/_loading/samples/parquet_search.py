"""Finding Parquet files by their content, and refusing folders in which not every such file counts.

Hive names its files `000000_0`. Delta Lake, Iceberg and Hudi keep deleted rows and old versions in theirs.
"""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

from headrace._loading.errors import raise_unless_bad_data
from headrace._loading.paths.names import IMAGES, is_archive, is_parquet
from headrace._loading.paths.patterns import expand_braces, is_literal
from headrace._loading.remote import Remote, RemoteError, RemoteFile, is_url
from headrace._loading.remote.failures import RemoteDeniedError, RemoteNotFoundError
from headrace._loading.remote.read_ahead import fetchers
from headrace._loading.remote.urls import Url
from headrace._loading.samples.whole_files import LocalFile, WholeFile, find_files

PARQUET_START = (
    b"PAR1\x15"  # With the first byte of a page or footer, since a CSV file may have a column PAR1.
)
# The folder that marks each format, and what it holds.
_FORMATS = {
    "Delta Lake": ("_delta_log", ""),
    "Hudi": (".hoodie", ""),
    "Iceberg": ("metadata", r".*\.metadata\.json(\.gz)?$"),
}
_MARKS = {name: re.compile(rf"(^|/){re.escape(folder)}/{held}") for name, (folder, held) in _FORMATS.items()}
# These come by the million beside a table, and opening each would take long.
_OTHER_ENDINGS = (".json", ".txt", ".xml", ".npy", ".wav", ".flac", ".mp3", ".mp4", ".avi", ".mkv", ".webm")


def holds_parquet(file: WholeFile) -> bool:
    """By its name, so that a damaged file is reported, or else by its content."""
    if is_parquet(file.name):
        return True
    try:
        return file.read(0, len(PARQUET_START)) == PARQUET_START
    except RemoteError:
        raise
    except OSError as error:
        raise_unless_bad_data(error)
        return False


def path_holds_parquet(path: Path) -> bool:
    """The same for a path on disk, which may be missing or no file."""
    if is_parquet(path.name):
        return True
    if not may_be_parquet(path.name) or not path.is_file():
        return False
    status = path.stat()
    return holds_parquet(LocalFile(str(path), status.st_size, status.st_mtime_ns))


def may_be_parquet(name: str) -> bool:
    """Whether the file is worth opening. `_metadata` is Parquet without the rows that it counts."""
    base = name.rpartition("/")[2]
    other = (
        base.startswith("_")
        or IMAGES.matches(base)
        or is_archive(base)
        or base.lower().endswith(_OTHER_ENDINGS)
    )
    return is_parquet(name) or not other


def find_with_parquet(
    names: Sequence[str], by_name: Callable[[str], bool], what: str, remote: Remote, *, mixed: bool = True
) -> tuple[list[WholeFile], set[str]]:
    """The files that are wanted `by_name` or hold Parquet, and the names of the latter.

    Unless the source may be `mixed`, no file is opened where some are wanted by name. A file that is named
    outright always counts, even within a Delta Lake table.
    """
    urls = [url.at(path) for url in map(Url.parse, filter(is_url, names)) for path in expand_braces(url.path)]
    asked = {url.path for url in urls}
    listed_marks: dict[str, str] = {}

    def wanted(path: str) -> bool:
        if by_name(path):
            return True
        for name, mark in _MARKS.items():
            if found := mark.search(path):
                listed_marks[path[: found.end(1)]] = name
        # A URL that is not wanted by its name is looked up, since it may be a prefix.
        return is_parquet(path) or (path not in asked and may_be_parquet(path))

    files = find_files(names, wanted, what, remote, lambda name: mixed or not by_name(name))
    outright = {*map(str, urls)}
    for name in (name for name in names if not is_url(name)):
        outright.update(expand_braces(str(Path(name).expanduser().absolute())))
    others = [file for file in files if not by_name(file.name)]
    if not mixed and len(others) < len(files):
        others = [file for file in others if is_parquet(file.name)]
    elif not mixed and others and others[0].name in outright and not holds_parquet(others[0]):
        others = [file for file in others if is_parquet(file.name)]  # Tars, whose URLs have no ending.
    parquet = {file.name for file, holds in zip(others, _hold_parquet(others, remote), strict=True) if holds}
    _refuse_managed([name for name in sorted(parquet) if name not in outright], listed_marks, urls, remote)
    files = [file for file in files if by_name(file.name) or file.name in parquet or file.name in outright]
    if not files:
        raise ValueError(f"{urls[0] if urls else names[0]} holds no {what}")
    return files, parquet


def _hold_parquet(files: list[WholeFile], remote: Remote) -> list[bool]:
    if not any(isinstance(file, RemoteFile) for file in files):
        return [holds_parquet(file) for file in files]
    threads = fetchers(remote.runtime)
    tasks = [threads.start(partial(holds_parquet, file)) for file in files]
    try:
        return [threads.result(task) for task in tasks]
    finally:
        for task in tasks:
            threads.cancel(task)


def _refuse_managed(files: list[str], listed_marks: dict[str, str], urls: list[Url], remote: Remote) -> None:
    """A table's log lies in one of the folders above its files."""
    for folder in dict.fromkeys(
        parent for name in files if not is_url(name) for parent in Path(name).parents
    ):
        for name, (marker, _) in _FORMATS.items():
            with (
                suppress(FileNotFoundError, NotADirectoryError, PermissionError),
                os.scandir(folder / marker) as held,
            ):
                if any(_MARKS[name].search(f"{marker}/{entry.name}") for entry in held):
                    raise _managed(folder, name)
    remote_files = [Url.parse(name) for name in files if is_url(name)]
    for root, name in listed_marks.items():
        if inside := next((file for file in remote_files if file.path.startswith(root)), None):
            raise _managed(inside.at(root), name)
    for above in dict.fromkeys(filter(None, map(_table_above, urls if remote_files else []))):
        for name, (marker, _) in _FORMATS.items():
            with suppress(RemoteNotFoundError, RemoteDeniedError):
                remote.find(f"{above}{marker}/", lambda path: bool(_MARKS[name].search(path)), "log")  # noqa: B023
                raise _managed(above, name)


def _table_above(url: Url) -> Url | None:
    """Where a table would start, if the prefix is one of its partitions or its `data` folder."""
    parts = list(takewhile(is_literal, url.path.strip("/").split("/")))
    depth = len(parts)
    while parts and ("=" in parts[-1] or parts[-1] == "data"):
        parts.pop()
    return None if url.is_http or len(parts) == depth else url.at("".join(f"{part}/" for part in parts))


def _managed(folder: object, name: str) -> ValueError:
    return ValueError(
        f"{folder} is a table in the {name} format, whose Parquet files also hold deleted rows and old "
        "versions; export its current rows to plain Parquet with that format's own library, and load those"
    )
