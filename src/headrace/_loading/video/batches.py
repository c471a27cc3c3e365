"""The memory of batches of clips. It is used again, since fresh pages cost as much as filling them."""

import math
import mmap
import threading
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SPARE_BUFFERS = 2


class Buffers:
    def __init__(self) -> None:
        self._spare: deque[mmap.mmap] = deque(maxlen=_SPARE_BUFFERS)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """Its memory comes back once the array and all views of it are gone."""
        nbytes, memory = math.prod(shape) * dtype.itemsize, None
        if dtype.hasobject or not nbytes:
            return np.empty(shape, dtype)
        with suppress(IndexError):
            memory = self._spare.pop()
        if memory is None or len(memory) < nbytes:
            memory = mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE)
        array: NDArray[Any] = np.ndarray(shape, dtype, memory)
        weakref.finalize(array, self._spare.append, memory).atexit = False
        return array


class ClipBatch:
    """Threads write their frames straight into it. The first frame to arrive decides its form."""

    def __init__(self, clips: int, frames: int, buffers: Buffers) -> None:
        self._array: NDArray[Any] | None = None
        self._shape = clips, frames
        self._buffers = buffers
        self._starting = threading.Lock()

    def write(self, slot: int, places: list[int], frame: NDArray[Any]) -> None:
        """A frame of another form is dropped: its batch will be refused, or its clip is bad."""
        with self._starting:
            if self._array is None:
                self._array = self._buffers.empty((*self._shape, *frame.shape), frame.dtype)
            array = self._array
        if (array.dtype, array.shape[2:]) == (frame.dtype, frame.shape):
            for place in places:
                array[slot, place] = frame

    def take(self) -> NDArray[Any] | None:
        """Leaves it empty."""
        array, self._array = self._array, None
        return array
