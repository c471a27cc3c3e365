"""Reading members as they are, from plain tars and from files beside an image."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from headrace._loading.sources.catalog import MISSING, Catalog, Container

MAX_BYTES = 1 << 30  # As for the native workers.


class Failure(NamedTuple):
    cause: str


Content = bytes | Failure


def read_members(catalog: Catalog, field: str, samples: list[int]) -> list[Content]:
    """One field of each sample. It opens each tar once, and one at a time."""
    slots_in: dict[int, list[int]] = defaultdict(list)
    for slot, number in enumerate(catalog.container_of[samples].tolist()):
        slots_in[number].append(slot)
    offsets, sizes = catalog.extents(field, samples)
    contents: list[Content] = [b""] * len(samples)
    for number, slots in slots_in.items():
        container = catalog.containers[number]
        if container.modified_ns is None:
            for slot in slots:
                contents[slot] = _read_file(catalog.file_of(samples[slot], field), field)
            continue
        try:
            with open_archive(container) as descriptor:
                for slot in slots:
                    if not 0 <= (size := sizes[slot]) <= MAX_BYTES:
                        contents[slot] = unreadable(field, size)
                        continue
                    content = os.pread(descriptor, size, offsets[slot])
                    contents[slot] = content if len(content) == size else Failure("the file ends early")
        except OSError as error:
            for slot in slots:
                contents[slot] = failure_of(error)
    return contents


@contextmanager
def open_archive(archive: Container) -> Iterator[int]:
    """Raises OSError unless it is as it was listed."""
    descriptor = _open(archive.path)
    try:
        if os.fstat(descriptor).st_mtime_ns != archive.modified_ns:
            raise OSError("the archive changed after it was listed")
        yield descriptor
    finally:
        os.close(descriptor)


def unreadable(field: str, size: int) -> Failure:
    return Failure(f"it has no .{field} member" if size == MISSING else "larger than the limit of 1 GiB")


def failure_of(error: Exception) -> Failure:
    return Failure(getattr(error, "strerror", None) or str(error))


def _read_file(path: bytes, field: str) -> Content:
    try:
        with open(path, "rb", buffering=0, opener=lambda name, _: _open(name)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise OSError("not a regular file")
            return file.readall() if status.st_size <= MAX_BYTES else unreadable(field, status.st_size)
    except OSError as error:
        return Failure(f"{os.fsdecode(path).rpartition('/')[2]}: {failure_of(error).cause}")


def _open(path: str | bytes) -> int:
    """Without blocking, which a pipe that took a file's place would do for ever."""
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK)
