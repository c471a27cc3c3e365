"""Files that hold many samples, on disk or behind a URL alike."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from headrace._loading.remote import RemoteFile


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


def fingerprint(files: Sequence[WholeFile], *more: object) -> str:
    """Of names, and of sizes that are known. Not of folders or hosts, so that data may be moved."""
    sizes = [
        file.size if isinstance(file, LocalFile) else file.version and file.version.size for file in files
    ]
    parts = [file.name.rpartition("/")[2] for file in files], sizes if None not in sizes else None, *more
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()
