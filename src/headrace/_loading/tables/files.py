"""The files that a source names, local or remote."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Protocol

from headrace._loading.remote import Remote, is_url
from headrace._loading.sources.names import is_hidden
from headrace._loading.sources.patterns import find_matches

_ENDINGS = (".parquet", ".pq", *(f".{a}{b}" for a in ("csv", "tsv") for b in ("", ".gz", ".bz2", ".xz")))


class File(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int: ...

    def read(self, start: int, stop: int) -> bytes: ...

    def open(self) -> BinaryIO: ...


class LocalFile:
    def __init__(self, path: Path) -> None:
        self.name, self._path = str(path), path.absolute()
        status = path.stat()
        self.size, self._changed = status.st_size, status.st_mtime_ns

    def checked_path(self) -> Path:
        status = self._path.stat()
        if (status.st_size, status.st_mtime_ns) != (self.size, self._changed):
            raise OSError("the file has changed since the loader was made")
        return self._path

    def read(self, start: int, stop: int) -> bytes:
        with self.open() as file:
            file.seek(start)
            return file.read(stop - start)

    def open(self) -> BinaryIO:
        return self.checked_path().open("rb")


def find_tables(names: list[str], remote: Remote) -> list[File]:
    if not names:
        raise ValueError("source is an empty list")
    files: list[File] = []
    for name in names:
        if is_url(name):
            files += (file for file in remote.find(name, _is_table, "table") if not _is_record(file.key))
        else:
            files += _local(Path(name).expanduser())
    return files


def _is_table(name: str) -> bool:
    return name.lower().endswith(_ENDINGS)


def _is_record(key: str) -> bool:
    """Spark and Delta Lake keep files of their own in folders whose names start with an underscore."""
    return any(folder.startswith("_") for folder in key.split("/")[:-1])


def _local(source: Path) -> list[File]:
    matches = find_matches(source, _is_table, "table")
    files: list[File] = []
    for path in matches.paths if matches else [source]:
        if not path.exists():
            raise FileNotFoundError(f"{path}: no such file or folder")
        files += map(LocalFile, sorted(_within(path)) if path.is_dir() else [path])
    if not files:
        raise ValueError(f"{source} holds no tables: no file ends in {', '.join(_ENDINGS)}")
    return files


def _within(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not is_hidden(name) and not name.startswith("_")]
        yield from (Path(folder, name) for name in names if _is_table(name) and not is_hidden(name))
