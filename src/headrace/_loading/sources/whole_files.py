"""Files that hold many samples, on disk or behind a URL alike."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from headrace._loading.remote import Remote, RemoteFile, is_url
from headrace._loading.sources.names import is_hidden
from headrace._loading.sources.patterns import find_matches


@dataclass(frozen=True)
class LocalFile:
    """With the members of a `RemoteFile`."""

    name: str
    size: int
    modified_ns: int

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
    for are_urls, run in groupby(names, is_url):
        if are_urls:
            files += (
                f
                for f in remote.find_all(list(run), wanted, what)
                if not (is_table(f.key) and any(map(_is_log, f.key.split("/")[:-1])))
            )
            continue
        for path in (Path(name).expanduser().absolute() for name in run):
            matches = find_matches(path, wanted, what)
            found = [f for each in (matches.paths if matches else [path]) for f in _local(each, wanted)]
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


def _local(path: Path, wanted: Callable[[str], bool]) -> Iterator[LocalFile]:
    if path.is_dir():
        for each in sorted(path.iterdir()):
            if not is_hidden(each.name) and (
                wanted(each.name) or (each.is_dir() and not _is_log(each.name) and not _loops(each))
            ):
                yield from _local(each, wanted)
    elif not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder")
    elif not path.is_file():
        raise ValueError(f"{path}: not a folder or a regular file")
    else:
        status = path.stat()
        yield LocalFile(str(path), status.st_size, status.st_mtime_ns)


def _is_log(folder: str) -> bool:
    """Spark and Delta Lake keep files of their own in folders whose names start with an underscore."""
    return folder.startswith("_")


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(map(folder.samefile, folder.parents))
