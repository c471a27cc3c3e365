"""The result files that the dashboard shows: runs, uploads and samples, all within the runs folder.

A client knows a file only by an id, which is looked up among the files that are there. It never gives a path.
"""

import gzip
import hashlib
import io
import os
import secrets
import shutil
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, unquote

from headrace._harness import linux
from headrace._report.text import counted
from headrace._results.claim import is_claimed
from headrace._results.errors import InputError
from headrace._results.file import load, new_file
from headrace._results.run import Machine, Run

MOST_UPLOAD_BYTES = 64 << 20

_MOST_BYTES_OF_ALL_UPLOADS, _MOST_UPLOADS = 1 << 30, 1000
_LONGEST_NAME = 200
_GZIP = b"\x1f\x8b"
_SAMPLES = Path(__file__).with_name("samples")

Kind = Literal["run", "upload", "sample"]
_FOLDERS: dict[Kind, str] = {"run": "", "upload": "uploads", "sample": "samples"}

_loading = threading.Lock()  # Requests that come together read a file once.


class NotFoundError(InputError):
    pass


@dataclass(frozen=True)
class StoredRun:
    id: str
    kind: Kind
    path: Path
    stamp: tuple[int, int]
    """Its time of modification and its size."""

    @property
    def name(self) -> str:
        return unquote(self.path.name.partition("-")[2]) if self.kind == "upload" else self.path.name

    @property
    def is_being_written(self) -> bool:
        """By a run that has claimed it, or by the live process whose id ends its name."""
        if is_claimed(self.path):
            return True
        pid = self.path.stem.rpartition("-")[2]
        return pid.isdecimal() and any("headrace" in word for word in linux.command_of(int(pid)))

    def load(self) -> Run:
        """An error names the file as the user knows it."""
        try:
            with _loading:
                return _load(self.path, self.stamp)
        except InputError as error:
            raise InputError(str(error).replace(str(self.path), self.name)) from None


@dataclass(frozen=True)
class Summary:
    shown: dict[str, Any]
    target: str | None = None
    """Unless it came from elsewhere."""
    trial_seconds: float | None = None


class RunStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._summaries: dict[StoredRun, Summary] = {}
        self._uploading = threading.Lock()

    def entries(self) -> Iterator[StoredRun]:
        """A link is passed over, since it may lead out of the folder."""
        for kind, name in _FOLDERS.items():
            if name and (self.folder / name).is_symlink():
                continue
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.folder / name) as listing:
                for file in listing:
                    is_result = kind == "upload" or file.name.endswith((".json", ".json.gz"))
                    if is_result and file.name[0] != "." and file.is_file(follow_symlinks=False):
                        with suppress(FileNotFoundError):
                            found, path = file.stat(), Path(file.path)
                            yield StoredRun(self.id_of(path), kind, path, (found.st_mtime_ns, found.st_size))

    def id_of(self, path: Path) -> str:
        return hashlib.blake2b(bytes(path.relative_to(self.folder)), digest_size=8).hexdigest()

    def find(self, run_id: str) -> StoredRun:
        if not (entry := next((entry for entry in self.entries() if entry.id == run_id), None)):
            raise NotFoundError("no such run; its file may have been removed")
        return entry

    def summaries(self) -> dict[StoredRun, Summary]:
        """Newest first. Only files that have changed are read."""
        known = self._summaries = {e: self._summaries.get(e) or _summary(e) for e in self.entries()}

        def age(entry: StoredRun) -> tuple[float, str, tuple[int, int]]:
            return known[entry].shown["order"], known[entry].shown["started"] or "", entry.stamp

        return {entry: known[entry] for entry in sorted(known, key=age, reverse=True)}

    def new_run(self, label: str) -> Path:
        """Without the server's process id, which would make it look as if it were always being written."""
        path = new_file(label, self.folder)
        return path.with_stem(f"{path.stem.rpartition('-')[0]}-job")

    def upload(self, name: str, content: bytes) -> StoredRun:
        """What is no result file is refused, and not kept."""
        folder, name = (
            self.folder / _FOLDERS["upload"],
            name.replace("\\", "/").rpartition("/")[2] or "upload",
        )
        while len(stored := quote(name, safe="", errors="replace")) > _LONGEST_NAME:
            name = name[: min(len(name) - 1, _LONGEST_NAME)]
        path = folder / f"{secrets.token_hex(4)}-{stored}"
        draft, content = path.with_name(f".{path.name}"), _unpacked(content, name)
        with self._uploading:
            sizes = [entry.stamp[1] for entry in self.entries() if entry.kind == "upload"]
            if len(sizes) >= _MOST_UPLOADS or sum(sizes) + len(content) > _MOST_BYTES_OF_ALL_UPLOADS:
                raise InputError(f"uploads are limited to 1 GiB and 1,000 files; remove some from {folder}")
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

    def add_samples(self) -> None:
        folder, now = self.folder / _FOLDERS["sample"], time.time()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for sample in _SAMPLES.glob("*.json.gz"):
                os.utime(shutil.copyfile(sample, folder / sample.name), (now, now))  # They arrive as one.
        except OSError as error:
            raise InputError(f"the samples cannot be copied to {folder}: {error.strerror}") from None


def machine_text(machine: Machine) -> str:
    return f"{machine.cpu} · {counted(machine.cores, 'core')}"


def _unpacked(content: bytes, name: str) -> bytes:
    """Uploads are kept unpacked, so that their limits hold for what reading them costs."""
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
def _load(path: Path, stamp: tuple[int, int]) -> Run:
    return load(path)


def _summary(entry: StoredRun) -> Summary:
    shown: dict[str, Any] = {"id": entry.id, "kind": entry.kind, "name": entry.name, "error": None}
    shown["order"] = entry.stamp[0] / 1e9
    try:
        run = entry.load()
    except InputError as error:
        run, shown["error"] = Run(cases=[]), str(error)
    hardware = run.origin.hardware if run.origin else {}
    foreign = run.origin and " · ".join([run.origin.tool, *list(hardware.values())[:1]])
    shown |= {
        "benchmarks": list(run.benchmarks or dict.fromkeys(case.benchmark for case in run.cases))[:20],
        "started": run.started and run.started.isoformat(),
        "machine": machine_text(run.machine) if run.machine else foreign or "",
        "command": run.command,
        "cases": len(run.cases),
        "trials": sum(len(case.trials) for case in run.cases),
        "finished": not run.trials_left,
        "contenders": len({str(case.knobs.get("library")) for case in run.cases if case.trials}),
        "swept": run.request.one_at_a_time[:20] if run.request else [],
    }
    if run.started and entry.kind == "run":
        shown["order"] = run.started.timestamp()
    durations = [trial.duration for case in run.cases for trial in case.trials if trial.duration]
    target = run.request.target if run.request and entry.kind == "run" else None
    return Summary(shown, target, sum(durations) / len(durations) if durations else None)
