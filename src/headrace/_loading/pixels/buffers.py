"""The memory of batches that Python threads fill. It is used again, since fresh pages are slow."""

import math
import mmap
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Buffers:
    def __init__(self, spare: int = 2) -> None:
        self._spare: deque[mmap.mmap] = deque(maxlen=spare)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """Its memory comes back once the array and all views of it are gone."""
        nbytes, memory = math.prod(shape) * dtype.itemsize, None
        if dtype.hasobject or not nbytes:
            return np.empty(shape, dtype)
        with suppress(IndexError):
            memory = self._spare.pop()
        if memory is None or len(memory) < nbytes:
            memory = mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE)
            with suppress(OSError):  # Only a hint: far fewer page faults and TLB misses.
                memory.madvise(mmap.MADV_HUGEPAGE)
        array: NDArray[Any] = np.ndarray(shape, dtype, memory)
        weakref.finalize(array, self._spare.append, memory).atexit = False
        return array

    def empty_like(self, image: NDArray[Any], counts: tuple[int, ...]) -> NDArray[Any]:
        """For `counts` such images. They keep their order in memory, as after `ChannelsLast`."""
        if image.ndim == 3 and not image.flags.c_contiguous and image.transpose(1, 2, 0).flags.c_contiguous:
            return np.moveaxis(self.empty_like(image.transpose(1, 2, 0), counts), -1, -3)
        return self.empty((*counts, *image.shape), image.dtype)
