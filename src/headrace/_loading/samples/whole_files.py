"""Files that hold many samples, on disk or behind a URL alike."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from headrace._loading.paths.names import is_archive, is_delimited, is_hidden, is_parquet
from headrace._loading.paths.patterns import find_matches
from headrace._loading.remote import Remote, RemoteFile, is_url


@dataclass(frozen=True)
class LocalFile:
    """With the members of a `RemoteFile`."""

    name: str
    size: int
    modified_ns: int

    @classmethod
    def at(cls, path: str) -> "LocalFile":
        status = Path(path).stat()
        return cls(path, status.st_size, status.st_mtime_ns)

    def checked_path(self) -> Path:
        status = (path := Path(self.name)).stat()
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified_ns):
            raise OSError("the file has changed since the loader was made")
        return path

    def open(self) -> BinaryIO:
        return self.checked_path().open("rb")

    def read(self, start: int, stop: int) -> bytes:
        with self.open() as file:
            file.seek(start)
            return file.read(stop - start)


WholeFile = LocalFile | RemoteFile


def find_files(
    names: Iterable[str],
    wanted: Callable[[str], bool],
    what: str,
    remote: Remote,
    is_table: Callable[[str], bool] = lambda _: True,
) -> list[WholeFile]:
    """Folders, prefixes and wildcards give their `wanted` files at any depth, which an error calls `what`.

    Of remote files, only tables are left out for lying among logs: `_other` may be a class of images.
    """
    files: list[WholeFile] = []
    remote.admit(names := list(names))
    for are_urls, run in groupby(names, is_url):
        if are_urls:
            files += (
                f
                for f in remote.find_all(list(run), wanted, what)
                if not (is_table(f.key) and any(map(is_log, f.key.split("/")[:-1])))
            )
            continue
        for path in (Path(name).expanduser().absolute() for name in run):
            matches = find_matches(path, wanted, what)
            found = [f for each in (matches.paths if matches else [path]) for f in _local(each, wanted)]
            if matches:  # `**` enters logs, and matches a folder as well as its files.
                found = [
                    f for f in dict.fromkeys(found) if not _is_in_log(f, matches.root, str(path), is_table)
                ]
            if not found:
                raise ValueError(f"{path} holds no {what}")
            files += found
    return files


def fingerprint(files: Sequence[WholeFile], *more: object) -> str:
    """Of names, and of sizes that are known. Not of folders or hosts, so that data may be moved."""
    sizes = [
        file.size if isinstance(file, LocalFile) else file.version and file.version.size for file in files
    ]
    parts = [file.name.rpartition("/")[2] for file in files], sizes if None not in sizes else None, *more
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def _local(start: Path, wanted: Callable[[str], bool]) -> Iterator[LocalFile]:
    pending = [start]
    while pending:
        if (path := pending.pop()).is_dir():
            pending += (each for each in sorted(path.iterdir(), reverse=True) if _is_entered(each, wanted))
        elif not path.exists():
            raise FileNotFoundError(f"{path}: no such file or folder")
        elif not path.is_file():
            raise ValueError(f"{path}: not a folder or a regular file")
        else:
            status = path.stat()
            yield LocalFile(str(path), status.st_size, status.st_mtime_ns)


def _is_entered(path: Path, wanted: Callable[[str], bool]) -> bool:
    """A broken link or a pipe is an error only if its name has the ending of a table or a tar."""
    if is_hidden(path.name):
        return False
    if path.is_dir():
        return not is_log(path.name) and not _loops(path)
    return wanted(path.name) and (
        path.is_file() or is_parquet(path.name) or is_delimited(path.name) or is_archive(path.name)
    )


def _is_in_log(file: LocalFile, root: Path, pattern: str, is_table: Callable[[str], bool]) -> bool:
    folders = Path(file.name).relative_to(root).parts[:-1]
    return is_table(file.name) and any(is_log(folder) and folder not in pattern for folder in folders)


def is_log(folder: str) -> bool:
    """Spark and Delta Lake keep files of their own in folders whose names start with an underscore.

    So does the folder of a partition whose column's name does.
    """
    return folder.startswith("_") and "=" not in folder


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(map(folder.samefile, folder.parents))
