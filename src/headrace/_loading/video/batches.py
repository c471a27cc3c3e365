"""A batch of clips, while threads fill it."""

import threading
from typing import Any

from numpy.typing import NDArray

from headrace._loading.pixels.buffers import Buffers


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
                self._array = self._buffers.empty_like(frame, self._shape)
            array = self._array
        if (array.dtype, array.shape[2:]) == (frame.dtype, frame.shape):
            for place in places:
                array[slot, place] = frame

    def take(self) -> NDArray[Any] | None:
        """Leaves it empty."""
        array, self._array = self._array, None
        return array
