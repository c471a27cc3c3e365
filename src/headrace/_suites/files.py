"""Files and the page cache, for the races that depend on storage. Their Linux-only calls are here."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

_BLOCK = 1 << 20
_IN_MEMORY = ("tmpfs", "ramfs")


def files_in(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name) for name in names)


def size_on_disk(folder: Path) -> int:
    """In whole blocks, which is what many small chunks really cost."""
    return sum(path.lstat().st_blocks * 512 for path in files_in(folder))


def flush(paths: Iterable[Path]) -> None:
    """Make files or folders durable. A chunk that holds only the fill value has no file."""
    for path in paths:
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            continue
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def evict(path: Path) -> None:
    """Drop a file from the page cache, which needs no privileges. Dirty pages must be written first."""
    with path.open("rb", buffering=0) as file:
        os.fdatasync(file.fileno())
        drop_cached_pages(file.fileno())


def drop_cached_pages(descriptor: int) -> None:
    """Those that are neither dirty nor mapped by a process."""
    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def read_through(path: Path, buffer: bytearray = bytearray(_BLOCK)) -> None:  # noqa: B008 (shared on purpose)
    """Read a file and keep nothing, which leaves it in the page cache."""
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def io_counters() -> dict[str, int]:
    """This process's `rchar` and `wchar` (through system calls) and `read_bytes` (from the device)."""
    try:
        lines = Path("/proc/self/io").read_text().splitlines()
    except OSError:  # Some sandboxes keep no such account.
        return {}
    return {name: int(value) for name, _, value in (line.partition(":") for line in lines)}


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if place.exists())


def file_system(path: Path) -> str:
    """The type of the file system that a path is on, or would be."""
    place, found = nearest_existing(path).resolve(), ("", "unknown")
    for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines():
        _, point, kind, *_ = line.split()
        point = point.replace("\\040", " ")
        if place.is_relative_to(point) and len(point) >= len(found[0]):
            found = point, kind
    return found[1]


def is_in_memory(path: Path) -> bool:
    return file_system(path) in _IN_MEMORY
