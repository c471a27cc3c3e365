"""Empties the page cache of the data before every epoch, and checks with `mincore` that it worked."""

import ctypes
import mmap
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import headrace as hr
from headrace._machine import usable_memory
from headrace._suites.files import drop_cached_pages

MOST_WARM_SHARE = 0.05
"""Of the data's pages. A contender that reads ahead into the next epoch holds on to a few."""

_LEAST_READ_SHARE = 0.5  # Of the files. A contender need not read all of each.
_MADV_PAGEOUT = 21

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.argtypes = (
    ctypes.c_void_p,
    ctypes.c_size_t,
    ctypes.c_int,
    ctypes.c_int,
    ctypes.c_int,
    ctypes.c_long,
)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mincore.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p
_libc.munmap.argtypes = ctypes.c_void_p, ctypes.c_size_t
_libc.madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


class Eviction(NamedTuple):
    read_share: float
    """Of the files, those that had a page in the cache beforehand."""
    warm_share: float
    """Of all pages, those that are still there."""


class ColdCache:
    """The files are cold once this is made, so that a contender's construction meets a cold disk too."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files = files
        statuses = [file.stat() for file in files]
        self._inodes = {status.st_ino for status in statuses}
        self._fits_in_memory = sum(status.st_size for status in statuses) < usable_memory() / 2
        self._evictions: list[Eviction] = []
        evict_all(files)

    def before_epoch(self) -> None:
        eviction = evict_all(self._files)
        if eviction.warm_share and _unmap_pages(self._inodes):
            eviction = eviction._replace(warm_share=evict_all(self._files).warm_share)
        self._evictions.append(eviction)

    def check(self, state: hr.State) -> None:
        warm = max(eviction.warm_share for eviction in self._evictions)
        state.metric("warm_share", warm, column=False)
        # What the next eviction finds in the cache is what an epoch has read.
        read = min(eviction.read_share for eviction in [*self._evictions[1:], evict_all(self._files)])
        if warm > MOST_WARM_SHARE:
            state.unranked(
                f"the cache was not cold for it, since over {MOST_WARM_SHARE:.0%} of its data stayed there; "
                "it may read far into the next epoch, so raise --samples, or TMPDIR may be in memory"
            )
        elif read < _LEAST_READ_SHARE and self._fits_in_memory:
            state.unranked("the cold cache did not reach it, since an epoch left most of the files unread")


def shows_its_cache(file: Path) -> bool:
    """To others than a file's owner and writers, Linux says that all of it is cached."""
    return file.stat().st_uid == os.geteuid() or os.access(file, os.W_OK)


def evict_all(files: Sequence[Path]) -> Eviction:
    """The files must have been flushed, since the kernel keeps pages that are not yet written."""
    read = pages = left = 0
    for file in files:
        descriptor = os.open(file, os.O_RDONLY)
        try:
            size = os.fstat(descriptor).st_size
            read += _cached_pages(descriptor, size) > 0
            drop_cached_pages(descriptor)
            left += _cached_pages(descriptor, size)
            pages += _pages(size)
        finally:
            os.close(descriptor)
    return Eviction(read / len(files), left / pages)


def _pages(size: int) -> int:
    return -(-size // mmap.PAGESIZE)


def _cached_pages(descriptor: int, size: int) -> int:
    address = _libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0)
    flags = ctypes.create_string_buffer(_pages(size))
    try:
        if address == -1 or _libc.mincore(address, size, flags):
            raise OSError(ctypes.get_errno(), "the file system does not show what is in the page cache")
    finally:
        if address != -1:
            _libc.munmap(address, size)
    return len(flags) - flags.raw.count(0)


def _unmap_pages(inodes: Iterable[int]) -> bool:
    """The cache keeps the pages that this process has mapped. Pages them out, and says if there were any."""
    wanted, found = {b"%d" % inode for inode in inodes}, False
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        addresses, _, _, _, inode, *_ = line.split()
        if inode in wanted:
            start, end = (int(address, 16) for address in addresses.split(b"-"))
            found |= _libc.madvise(start, end - start, _MADV_PAGEOUT) == 0  # It changes no content.
    return found
