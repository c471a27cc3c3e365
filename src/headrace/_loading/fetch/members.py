"""Reading members as they are, from plain tars and from files beside an image."""

import os
import stat
from collections.abc import Sequence
from functools import cache
from typing import Any, BinaryIO

from headrace._loading import _native
from headrace._loading.errors import Content, Failure, cause_of
from headrace._loading.samples.old_catalog import MISSING, Catalog, Location

MAX_BYTES = 1 << 30  # As for the native workers.

_LARGE_BLOCK = 31 << 20  # glibc adapts to blocks of up to 32 MiB.


def read_members(catalog: Catalog, field: str, samples: list[int]) -> tuple[list[bytes], dict[int, str]]:
    """One field of each sample, and the cause for each place in that list where it could not be read."""
    keep_freed_memory()
    containers = [catalog.containers[number] for number in catalog.container_of.take(samples).tolist()]
    archives = [(each.path, each.modified_ns) for each in containers if each.modified_ns is not None]
    offsets, sizes = catalog.extents(field, samples)
    if len(archives) == len(samples) and min(sizes) >= 0 and max(sizes) <= MAX_BYTES:
        return _native.read_files(
            [(p, (o, n, s)) for (p, s), o, n in zip(archives, offsets, sizes, strict=True)]
        )
    return separated([read_member(catalog, field, sample) for sample in samples])


def read_member(catalog: Catalog, field: str, sample: int) -> Content:
    container = catalog.containers[catalog.container_of[sample]]
    if container.modified_ns is None:
        return _read_file(catalog.file_of(sample, field), field)
    offsets, sizes = catalog.extents(field, [sample])
    if not 0 <= sizes[0] <= MAX_BYTES:
        return unreadable(field, sizes[0])
    contents, causes = _native.read_files([(container.path, (offsets[0], sizes[0], container.modified_ns))])
    return Failure(causes[0]) if causes else contents[0]


def separated(contents: Sequence[Location | Failure]) -> tuple[list[Any], dict[int, str]]:
    """The contents with empty bytes for each failure, and the failures' causes by place."""
    causes = {slot: each.cause for slot, each in enumerate(contents) if isinstance(each, Failure)}
    return [b"" if isinstance(each, Failure) else each for each in contents], causes


def unreadable(field: str, size: int) -> Failure:
    return Failure(f"it has no .{field} member" if size == MISSING else "larger than the limit of 1 GiB")


def failure_of(error: Exception) -> Failure:
    return Failure(cause_of(error))


def open_without_blocking(path: bytes) -> BinaryIO:
    """A pipe that took a file's place would block for ever."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def _read_file(path: bytes, field: str) -> Content:
    try:
        with open_without_blocking(path) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise OSError("not a regular file")
            return file.read() if status.st_size <= MAX_BYTES else unreadable(field, status.st_size)
    except OSError as error:
        return Failure(f"{os.fsdecode(path).rpartition('/')[2]}: {failure_of(error).cause}")


@cache
def keep_freed_memory() -> None:
    """glibc returns each freed batch to the system, and fresh pages cost more than reading into them.

    Once a process has freed one large block, as most soon do, it keeps up to twice that size. The block's
    pages are never touched.
    """
    bytes(_LARGE_BLOCK)
