"""Tells a decoder that ran out of memory from one that met a broken file.

libjpeg, libwebp, libtiff and FFmpeg often report a failed allocation as damage. But the C library's allocator
leaves ENOMEM in the calling thread's `errno`, and that survives the way back to Python.
"""

import ctypes
import errno
import mmap
import os
import re
from functools import cache
from importlib import import_module

_MAP_NORESERVE = 0x4000
_PLENTY = 64 << 30
_LINKER_OUT_OF_MEMORY = re.compile("failed to map|cannot map|cannot allocate memory$|out of memory", re.I)

_errno_of_this_thread = ctypes.CDLL(None)["__errno_location"]
_errno_of_this_thread.restype = ctypes.POINTER(ctypes.c_int)


class MemoryWatch:
    """Made just before decoding, and asked on the same thread."""

    def __init__(self) -> None:
        self._errno = _errno_of_this_thread().contents
        self._errno.value = 0

    def check(self, needed: int = 0) -> None:
        """Raises MemoryError if the decoder was refused memory, or if `needed` bytes cannot be had now.

        The second test covers a decoder's own threads, and an `errno` that a later call has replaced.
        """
        # Where nothing limits the process, ENOMEM comes from a broken file's absurd request, or from an
        # allocator that then found another way.
        refused = self._errno.value == errno.ENOMEM and not _can_map(_PLENTY, _MAP_NORESERVE)
        if refused or (needed and not _can_map(needed)):
            raise MemoryError("a decoder ran out of memory; free some, or use fewer workers")


@cache
def load_library(module: str) -> None:
    """Imports a decoder's compiled module if it is installed, and raises a shortage that prevents that.

    Pillow would take a library that it lacks the means to load as missing, and its files as no images.
    """
    try:
        import_module(module)
    except ImportError as error:
        if os.strerror(errno.EMFILE) in str(error):
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE)) from error
        if _LINKER_OUT_OF_MEMORY.search(str(error)):
            raise MemoryError(str(error)) from error


def _can_map(nbytes: int, flags: int = 0) -> bool:
    """The pages are never touched, so asking costs nothing."""
    try:
        mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE | flags).close()
    except OSError:
        return False
    return True
