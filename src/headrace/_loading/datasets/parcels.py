"""A batch on its way from a worker process, with notes in place of its images."""

import io
import pickle
from collections.abc import Sequence
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch

from headrace._loading.datasets.decoding import Decoder, Decoding, Wanted
from headrace._loading.transforms.deferred.scope import Deferred

# A tensor in shared memory costs the main process a connection to its worker, whatever its size.
_MOST_INLINE_BYTES = 64 << 10


class Parcel:
    """Pickling finds the deferred images, wherever in the batch they stand."""

    def __init__(self, batch: Any) -> None:
        pickler = _Pickler(file := io.BytesIO())
        pickler.dump(batch)
        pickler.dump(pickler.waiting.copy())
        self._pickled = file.getvalue()

    def opened(self) -> tuple[Any, list[Deferred]]:
        """The batch, and the deferred images in it."""
        unpickler = pickle.Unpickler(io.BytesIO(self._pickled))
        return unpickler.load(), unpickler.load()


class _Pickler(ForkingPickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.waiting: list[Deferred] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Deferred) and value._notes:
            self.waiting.append(value)
            return value._remade()
        if type(value) is torch.Tensor and _is_small_and_whole(value):
            return _tensor_of, (
                value.as_strided((value.numel(),), (1,)).view(torch.uint8).numpy().tobytes(),
                value.dtype,
                tuple(value.shape),
            )
        return NotImplemented


def _is_small_and_whole(tensor: Any) -> bool:
    is_plain = tensor.is_cpu and tensor.layout == torch.strided
    is_special = tensor.requires_grad or tensor.is_quantized or tensor.is_nested or tensor.is_complex()
    if is_special or not is_plain or not tensor.is_contiguous() or tensor.is_neg():
        return False
    return bool(0 < tensor.nbytes == tensor.untyped_storage().nbytes() <= _MOST_INLINE_BYTES)


def _tensor_of(content: bytes, dtype: Any, shape: tuple[int, ...]) -> Any:
    return torch.frombuffer(bytearray(content), dtype=dtype).view(shape).clone()


class Delivery:
    """Decodes deferred images, and then turns each into what it stands for."""

    def __init__(self, decoder: Decoder, waiting: Sequence[Deferred]) -> None:
        self._waiting = waiting
        wanted = [Wanted(each._notes, each._shape[-3:] if each._is_stack else None) for each in waiting]
        self.count = sum(len(each.notes) for each in wanted)
        self.decoding = Decoding(decoder, wanted)

    def finish(self) -> None:
        for value, images in zip(self._waiting, self.decoding.arrays(), strict=True):
            value._receive(images)
