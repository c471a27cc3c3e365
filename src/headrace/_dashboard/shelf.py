"""The result files that the dashboard shows: runs, uploads and samples, all within the runs folder.

A client knows a file only by an id, which is looked up among the files that are there. It never gives a path.
"""

import hashlib
import os
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, Literal
from urllib.parse import quote, unquote

from headrace._report.text import counted
from headrace._results.errors import InputError
from headrace._results.file import load, new_file
from headrace._results.run import Machine, Run

MOST_UPLOAD_BYTES = 64 << 20

_MOST_BYTES_OF_ALL_UPLOADS, _MOST_UPLOADS = 1 << 30, 1000
_LONGEST_NAME = 200
_SAMPLES = Path(__file__).with_name("samples")

Kind = Literal["run", "upload", "sample"]
_FOLDERS: dict[Kind, str] = {"run": "", "upload": "uploads", "sample": "samples"}


class NoSuchError(InputError):
    pass


@dataclass(frozen=True)
class Entry:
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
        """By `headrace run`, which puts its process's id into the name."""
        try:
            return (
                b"headrace"
                in Path("/proc", str(int(self.path.stem.rpartition("-")[2])), "cmdline").read_bytes()
            )
        except (OSError, ValueError):
            return False

    def load(self) -> Run:
        """An error names the file as the user knows it."""
        try:
            return _load(self.path, self.stamp)
        except InputError as error:
            raise InputError(str(error).replace(str(self.path), self.name)) from None


@dataclass(frozen=True)
class Summary:
    shown: dict[str, Any]
    target: str | None = None
    """Unless it came from elsewhere."""
    trial_seconds: float | None = None


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._summaries: dict[Entry, Summary] = {}
        self._uploading = threading.Lock()

    def entries(self) -> Iterator[Entry]:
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
                            yield Entry(self.id_of(path), kind, path, (found.st_mtime_ns, found.st_size))

    def id_of(self, path: Path) -> str:
        return hashlib.blake2b(bytes(path.relative_to(self.folder)), digest_size=8).hexdigest()

    def find(self, run_id: str) -> Entry:
        if not (entry := next((entry for entry in self.entries() if entry.id == run_id), None)):
            raise NoSuchError("no such run; its file may have been removed")
        return entry

    def summaries(self) -> dict[Entry, Summary]:
        """Newest first. Only files that have changed are read."""
        known = self._summaries = {e: self._summaries.get(e) or _summary(e) for e in self.entries()}
        return dict(
            sorted(known.items(), key=lambda item: (item[1].shown["order"], item[0].stamp), reverse=True)
        )

    def new_run(self, label: str) -> Path:
        """Several jobs may be queued within a second."""
        path = new_file(label, self.folder)
        return path.with_stem(f"{path.stem.rpartition('-')[0]}-job{secrets.token_hex(3)}")

    def upload(self, name: str, content: bytes) -> Entry:
        """What is no result file is refused, and not kept."""
        folder, name = (
            self.folder / _FOLDERS["upload"],
            name.replace("\\", "/").rpartition("/")[2] or "upload",
        )
        while len(stored := quote(name, safe="", errors="replace")) > _LONGEST_NAME:
            name = name[: min(len(name) - 1, _LONGEST_NAME)]
        path = folder / f"{secrets.token_hex(4)}-{stored}"
        draft = path.with_name(f".{path.name}")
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
        folder = self.folder / _FOLDERS["sample"]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for sample in _SAMPLES.glob("*.json.gz"):
                shutil.copyfile(sample, folder / sample.name)
        except OSError as error:
            raise InputError(f"the samples cannot be copied to {folder}: {error.strerror}") from None


def machine_text(machine: Machine) -> str:
    return f"{machine.cpu} · {counted(machine.cores, 'core')}"


@lru_cache(maxsize=4)
def _load(path: Path, stamp: tuple[int, int]) -> Run:
    return load(path)


def _summary(entry: Entry) -> Summary:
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
        "finished": not run.trials_left,
    }
    if run.started and entry.kind == "run":
        shown["order"] = run.started.timestamp()
    durations = [trial.duration for case in run.cases for trial in case.trials if trial.duration]
    target = run.request.target if run.request and entry.kind == "run" else None
    return Summary(shown, target, fmean(durations) if durations else None)
