"""The `device` argument, and every call that needs CUDA. The tests put a stand-in in place of `Cuda`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.bfloat16 import is_bfloat16
from headrace._loading.extras import require

Tensor = Any
Event = Any


class Cuda:
    """One GPU, with a side stream for all that the loader does there. Any thread may use it."""

    def __init__(self, index: int | None) -> None:
        """Without an index, it is PyTorch's current GPU."""
        asked = 'device="cuda"' if index is None else f'device="cuda:{index}"'
        torch = self._torch = require("torch", "gpu", asked)
        if not torch.cuda.is_available():
            cause = "finds none (see nvidia-smi)" if torch.version.cuda else "was built without CUDA"
            raise RuntimeError(
                f'{asked} needs a CUDA GPU, and PyTorch {torch.__version__} {cause}; use device="cpu" here'
            )
        if index is not None and index >= (count := torch.cuda.device_count()):
            raise ValueError(f"{asked} names no GPU: PyTorch sees {count}, so the last is cuda:{count - 1}")
        self.place = torch.device("cuda", torch.cuda.current_device() if index is None else index)
        self._stream = torch.cuda.Stream(self.place)

    @contextmanager
    def side_stream(self) -> Iterator[None]:
        """Within it, this thread's work goes on the side stream."""
        # The device comes first, or restoring a new thread's stream would make a context on GPU 0.
        with self._torch.cuda.device(self.place), self._torch.cuda.stream(self._stream):
            yield

    def upload(self, array: NDArray[Any]) -> Tensor:
        """Starts a copy, within `side_stream`. The array is free again on return."""
        if is_bfloat16(array.dtype):
            return self.upload(array.view(np.int16)).view(self._torch.bfloat16)
        if array.ndim >= 3 and not array.flags.c_contiguous and np.moveaxis(array, -3, -1).flags.c_contiguous:
            return self.upload(np.moveaxis(array, -3, -1)).movedim(-1, -3)  # The channels stay last.
        dtype = self._torch.from_numpy(np.empty(0, array.dtype)).dtype
        # PyTorch keeps a pool of pinned buffers, and gives this one out again only once the copy has ended.
        pinned = self._torch.empty(array.shape, dtype=dtype, device="cpu", pin_memory=True)
        np.copyto(pinned.numpy(), array)
        return pinned.to(self.place, non_blocking=True)

    def mark(self) -> Event:
        """The end of all that is on the side stream so far."""
        return self._stream.record_event()

    def hand_over(self, values: Iterable[object], ready: Event) -> None:
        """Makes the tensors among them safe on the caller's current stream. The host does not wait."""
        stream = self._torch.cuda.current_stream(self.place)
        stream.wait_event(ready)
        for value in values:
            if isinstance(value, self._torch.Tensor):
                # Or, once released, its memory could take a later batch while a step still reads it.
                value.record_stream(stream)


def open_device(device: object, output: str) -> Cuda | None:
    """None for the CPU. A `torch.device` is known by its name."""
    named = re.fullmatch(r"(cpu|cuda)(?::([0-9]+))?", str(device))
    if named is None:
        raise ValueError(f'device must be "cpu", "cuda", "cuda:N" or such a torch.device, not {device!r}')
    if named[1] == "cpu":
        return None
    if output not in ("numpy", "torch"):
        raise ValueError(
            f'device="{device}" gives PyTorch tensors, so output cannot be {output!r}; leave out one of them'
        )
    return Cuda(None if named[2] is None else int(named[2]))
