"""The result files that the dashboard shows: runs, uploads and samples, all within the runs folder.

A client knows a file only by an id, which is looked up among the files that are there. It never gives a path.
"""

import gc
import gzip
import hashlib
import io
import os
import secrets
import shutil
import threading
import time
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from headrace._dashboard.summary import RunSummary
from headrace._harness import linux
from headrace._results.claim import is_claimed
from headrace._results.errors import InputError
from headrace._results.file import load, new_file, without_collection
from headrace._results.run import Run

MOST_UPLOAD_BYTES = 64 << 20

_MOST_BYTES_OF_ALL_UPLOADS, _MOST_UPLOADS = 1 << 30, 1000
_LONGEST_NAME = 200
_GZIP = b"\x1f\x8b"

Kind = Literal["run", "upload", "sample"]
_FOLDERS: dict[Kind, str] = {"run": "", "upload": "uploads", "sample": "samples"}

_loading = threading.Lock()  # Requests that come together read a file once.


class NotFoundError(InputError):
    """An id names no run or job."""


@dataclass(frozen=True)
class StoredRun:
    """A result file as it was when the folder was listed. After its next save it is another."""

    id: str
    kind: Kind
    path: Path
    modified: float
    size: int

    @property
    def name(self) -> str:
        """What the user knows the file as. An upload is stored as TOKEN-NAME, with the name URL-quoted."""
        return unquote(self.path.name.partition("-")[2]) if self.kind == "upload" else self.path.name

    @property
    def is_being_written(self) -> bool:
        """Whether a run holds its lock. On a disk without locks, the process id in its name tells."""
        if is_claimed(self.path):
            return True
        pid = self.path.stem.rpartition("-")[2]
        return pid.isdecimal() and any("headrace" in word for word in linux.command_of(int(pid)))

    def load(self) -> Run:
        """Reads the file, unless it was among the last few. An error names it as the user knows it."""
        try:
            with _loading:
                return _load(self)
        except InputError as error:
            raise InputError(str(error).replace(str(self.path), self.name)) from None


class RunStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._summaries: dict[StoredRun, RunSummary] = {}
        self._summarizing, self._uploading = threading.Lock(), threading.Lock()

    def files(self) -> Iterator[StoredRun]:
        """Lists the result files. A link is passed over, since it may lead out of the folder."""
        for kind, name in _FOLDERS.items():
            if name and (self.folder / name).is_symlink():
                continue
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.folder / name) as listing:
                for file in listing:
                    is_result = kind == "upload" or file.name.endswith((".json", ".json.gz"))
                    if is_result and file.name[0] != "." and file.is_file(follow_symlinks=False):
                        with suppress(FileNotFoundError):
                            found, path = file.stat(), Path(file.path)
                            yield StoredRun(self.id_of(path), kind, path, found.st_mtime, found.st_size)

    def id_of(self, path: Path) -> str:
        return hashlib.blake2b(bytes(path.relative_to(self.folder)), digest_size=8).hexdigest()

    def find(self, run_id: str) -> StoredRun:
        for stored in self.files():
            if stored.id == run_id:
                return stored
        raise NotFoundError("no such run; its file may have been removed")

    def summaries(self) -> dict[StoredRun, RunSummary]:
        """Summarizes every file, and reads only those that have changed.

        The newest come first: runs by when they started, uploads and samples by when they arrived.
        """
        with self._summarizing:
            known = {stored: self._summaries.get(stored) or _summarize(stored) for stored in self.files()}
            self._summaries = known

        def recency(stored: StoredRun) -> tuple[float, ...]:
            started = known[stored].started
            measured = started.timestamp() if started else stored.modified
            return (measured, stored.modified) if stored.kind == "run" else (stored.modified, measured)

        return {stored: known[stored] for stored in sorted(known, key=recency, reverse=True)}

    def new_run(self, label: str) -> Path:
        """Names a job's file. Ending in the server's process id, it would always seem to be being written."""
        path = new_file(label, self.folder)
        return path.with_stem(f"{path.stem.rpartition('-')[0]}-job")

    def upload(self, name: str, content: bytes) -> StoredRun:
        """Keeps a result file under a name that no other upload has. Anything else is refused."""
        folder, name = self.folder / _FOLDERS["upload"], _base_name(name)
        content = _unpacked(content, name)
        with self._uploading:
            others = [stored for stored in self.files() if stored.kind == "upload"]
            total = len(content) + sum(other.size for other in others)
            if len(others) >= _MOST_UPLOADS or total > _MOST_BYTES_OF_ALL_UPLOADS:
                raise InputError("uploads are limited to 1 GiB and 1,000 files; remove some from the history")
            unique = _numbered(name, {other.name for other in others})
            path = folder / f"{secrets.token_hex(4)}-{_quoted(unique)}"
            draft = path.with_name(f".{path.name}")
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(content)
                load(draft)
                draft.replace(path)
            except InputError as error:
                raise InputError(str(error).replace(str(draft), name)) from None
            except OSError as error:
                raise InputError(f"{name} cannot be kept in {folder}: {error.strerror}") from None
            finally:
                with suppress(OSError):
                    draft.unlink()
        return self.find(self.id_of(path))

    def remove(self, run_id: str) -> None:
        """Deletes an upload or a sample, which are copies. A run may be the only record of its trials."""
        stored = self.find(run_id)
        if stored.kind == "run":
            raise InputError(f"only uploads and samples can be removed here; delete {stored.path} yourself")
        try:
            stored.path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"{stored.name} cannot be removed: {error.strerror}") from None

    def add_samples(self, samples: Mapping[str, Path]) -> None:
        """Copies in the result files, each under its key."""
        folder, now = self.folder / _FOLDERS["sample"], time.time()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, sample in samples.items():
                os.utime(shutil.copyfile(sample, folder / name), (now, now))  # They arrive as one.
        except OSError as error:
            raise InputError(f"the samples cannot be copied: {error.filename}: {error.strerror}") from None


def _quoted(name: str) -> str:
    return quote(name, safe="", errors="replace")


def _base_name(path: str) -> str:
    """The last part of a client's path, cut so that it fits in a file's name when it is quoted."""
    name = path.replace("\\", "/").rpartition("/")[2][:_LONGEST_NAME] or "upload"
    while len(_quoted(name)) > _LONGEST_NAME:
        name = name[:-1]
    return name


def _numbered(name: str, taken: Collection[str]) -> str:
    """The first of "run.json", "run (2).json", "run (3).json" and so on that is not taken."""
    stem, extension, rest = name.partition(".json")
    number = 1
    while name in taken:
        number += 1
        name = f"{stem} ({number}){extension}{rest}"
    return name


def _unpacked(content: bytes, name: str) -> bytes:
    """Undoes gzip. Uploads are kept unpacked, so that their limits hold for what reading them costs."""
    if not content.startswith(_GZIP):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_UPLOAD_BYTES + 1)
    except (EOFError, OSError, zlib.error):
        raise InputError(f"{name}: the gzip file is damaged or cut off; copy it again") from None
    if len(content) > MOST_UPLOAD_BYTES:
        raise InputError(f"{name}: larger than the limit of {MOST_UPLOAD_BYTES >> 20} MiB once unpacked")
    if content.startswith(_GZIP):
        raise InputError(f"{name}: it is packed twice; gunzip it first")
    return content


@lru_cache(maxsize=4)
def _load(stored: StoredRun) -> Run:
    with without_collection():
        run = load(stored.path)
        # Makes its millions of objects old at once. Else the collector would go through them three times.
        gc.freeze()
        gc.unfreeze()
    return run


def _summarize(stored: StoredRun) -> RunSummary:
    try:
        return RunSummary.of(stored.load())
    except InputError as error:
        return RunSummary(error=str(error))
