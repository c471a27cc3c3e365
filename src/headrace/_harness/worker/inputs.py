"""Digests of the data that trials read, by which a resumed run knows that it is still the same.

Small data is known by its names and contents, so a copy of it is the same data. Large data is known by its
files' names and sizes and by the start and end of some of them, and after a colon by their times.
"""

import hashlib
import math
import os
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from headrace._harness.api.benchmark import Benchmark
from headrace._harness.api.preparation import Preparation

PARTIAL = "+"
"""Ends the digest of a folder that has more entries than a run should wait for at its start."""

_MOST_ENTRIES = 100_000
_READ_WHOLE_BYTES, _READ_WHOLE_FILES = 64 << 20, 10_000
_SAMPLED_FILES, _SAMPLED_BYTES = 256, 1 << 16
_NOT_DATA = ("__pycache__", ".git", ".headrace-")
_RESULT_FILE = b'{"format": "headrace"'


def paths_among(benchmark: Benchmark, cases: Iterable[Mapping[str, Any]]) -> list[str]:
    """The values of `Path` axes, and those of free text that name a file or a folder. Code is no data."""
    data = {name for name, axis in benchmark._axes.items() if not axis.declared.own_code}
    free = {name for name, axis in benchmark._axes.items() if not axis.choices}
    values = {(n, v) for case in cases for n, v in case.items() if n in data and isinstance(v, Path | str)}
    texts = {v for name, v in values if isinstance(v, str) and name in free and v.strip("./")}
    return sorted({str(v) for _, v in values if isinstance(v, Path)} | set(filter(os.path.exists, texts)))


def own_code_among(benchmark: Benchmark, cases: Iterable[Mapping[str, Any]]) -> list[str] | None:
    """The paths in the axes that name the project's own code, or None if there is no such axis."""
    if not (axes := [name for name, axis in benchmark._axes.items() if axis.declared.own_code]):
        return None
    return sorted({str(case[name]) for case in cases for name in axes if isinstance(case[name], Path)})


def input_digests(benchmark: Benchmark, run: Preparation, progress: Callable[[], None]) -> dict[str, str]:
    """Of what the `prepare` hook has named, or else of every path among the cases' axes."""
    return {
        source: digest_of(Path(source), progress) if version is None else _text_digest(version)
        for source, version in (run._inputs or dict.fromkeys(paths_among(benchmark, run.cases))).items()
    }


def without_times(digests: Mapping[str, str]) -> dict[str, str]:
    """What two hosts' copies of the same data have in common."""
    return {source: digest.partition(":")[0] for source, digest in digests.items()}


def last_change(path: Path) -> float:
    """When anything in a file or folder was last written, moved or removed. Infinite if it is not there."""
    place = next((parent for parent in path.parents if parent.is_file()), path)  # As in file.h5/dataset.
    latest = max((status.st_ctime for _, status in _entries(place)), default=math.inf)
    return max([latest, *(link.lstat().st_ctime for link in (place, *place.parents) if link.is_symlink())])


def _text_digest(version: str) -> str:
    return hashlib.sha256(version.encode(errors="surrogateescape")).hexdigest()[:32]


def digest_of(root: Path, progress: Callable[[], None]) -> str:
    """Empty where there is no file."""
    files, entries = [], _entries(root)
    for path, status in islice(entries, _MOST_ENTRIES):
        progress()
        if stat.S_ISREG(status.st_mode):
            files.append((path, status))
    is_partial = next(entries, None) is not None
    is_small = (
        not is_partial
        and len(files) <= _READ_WHOLE_FILES
        and sum(s.st_size for _, s in files) <= _READ_WHOLE_BYTES
    )
    digest, step = hashlib.sha256(), 1 if is_small else math.ceil(len(files) / _SAMPLED_FILES)
    for number, (path, status) in enumerate(files):
        digest.update(ascii((path.removeprefix(str(root)), status.st_size)).encode())
        if number % step == 0:
            with suppress(OSError), Path(path).open("rb") as file:  # A trial says why it cannot be read.
                digest.update(file.read(status.st_size if is_small else min(status.st_size, _SAMPLED_BYTES)))
                file.seek(max(file.tell(), status.st_size - _SAMPLED_BYTES))
                digest.update(file.read(status.st_size - file.tell()))
            progress()
    if is_small:
        return digest.hexdigest()[:32] if files else ""
    times = _text_digest(str([status.st_mtime_ns for _, status in files]))
    return f"{digest.hexdigest()[:32]}:{times}{PARTIAL if is_partial else ''}"


def _entries(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """`root` and all below it, level by level in a fixed order. Links are followed, but not in circles."""
    due, seen = deque([iter([str(root)])]), set()
    while due:
        for path in due.popleft():
            with suppress(OSError):
                status = os.stat(path)  # noqa: PTH116 (pathlib would double the time of a large folder)
                if stat.S_ISREG(status.st_mode) and path != str(root) and _is_result(path):
                    continue
                yield path, status
                if stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in seen:
                    seen.add((status.st_dev, status.st_ino))
                    due.append(_listing(path))


def _listing(folder: str) -> Iterator[str]:
    """It reads the folder only when its turn comes."""
    with suppress(OSError):
        names = sorted(os.listdir(folder))  # noqa: PTH208
        yield from (f"{folder}/{name}" for name in names if not name.startswith(_NOT_DATA))


def _is_result(path: str) -> bool:
    """The run's own file may lie among its data."""
    if not path.endswith(".json"):
        return False
    with Path(path).open("rb") as file:
        return file.read(len(_RESULT_FILE)) == _RESULT_FILE
