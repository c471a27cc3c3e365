"""Borrowing PyTorch's threads.

After each operator, PyTorch's OpenMP threads spin for milliseconds in wait for the next. Threads of our own
would have to share the cores with them, so between PyTorch's operators the engine runs on those same threads.
"""

import ctypes
import os
import sys
from functools import cache

from headrace import _machine

# OpenMP hangs in a fork, where its threads are gone. The fork may come before this import, or after it.
_PROCESS = None if _machine.is_fork() else os.getpid()


def open_mp_of_torch(threads: int) -> int:
    """The address of PyTorch's `GOMP_parallel`, if PyTorch runs on so many threads. Otherwise 0."""
    torch = sys.modules.get("torch")
    if torch is None or threads != torch.get_num_threads() or os.getpid() != _PROCESS:
        return 0
    return _address_in(torch._C.__file__)


@cache
def _address_in(library: str) -> int:
    """Looks in a loaded library and in all that it depends on. A PyTorch without OpenMP has none."""
    function = getattr(ctypes.CDLL(library), "GOMP_parallel", None)
    return 0 if function is None else ctypes.cast(function, ctypes.c_void_p).value or 0
