"""Notices any change to tensors from which a kernel was made, without reading them.

A tensor's version counter misses writes through `.data`, fused optimizers and batch norm's statistics. So
the watch marks each storage copy-on-write, with no second owner. PyTorch clears that mark, and copies
nothing, whenever it hands out a pointer for writing. Memory that others can write behind PyTorch's back,
such as a NumPy array's or another process's, is compared with a copy instead.
"""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from headrace._conv.arrays import Floats

_is_marked = torch._C._is_cow_tensor


def _address_in_storage(tensor: Any) -> int:
    address: int = torch._C._data_address(tensor) + tensor.storage_offset() * tensor.element_size()
    return address


address_of = getattr(torch.Tensor, "const_data_ptr", _address_in_storage)  # `data_ptr` clears the mark.

# One watch may mark a storage again before another has seen that its mark was cleared. So each marking has a
# token, and `_latest` saves looking them up while there has been none.
_markings: weakref.WeakKeyDictionary[Any, object] = weakref.WeakKeyDictionary()
_latest = object()


class WeightWatch:
    """Remembers the state of some CPU tensors. It keeps their memory alive, but not the tensor objects."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        self._seen: object = None
        self._addresses = list(map(address_of, tensors))
        self._aliases = [tensor.detach() for tensor in tensors]
        self._marked = []
        self._copies = []
        for place, alias in enumerate(self._aliases):
            if _mark(alias):
                self._marked.append(alias)
            else:
                self._copies.append((place, _bytes_of(alias).clone()))
        self._tokens = self._current_tokens()

    def matches(self, tensors: Sequence[Any]) -> bool:
        """Whether `tensors`, of the shapes and strides of the watched ones, hold what those held."""
        if list(map(address_of, tensors)) != self._addresses or not all(map(_is_marked, self._marked)):
            return False
        if self._seen is not (latest := _latest):
            if self._current_tokens() != self._tokens:
                return False
            self._seen = latest
        return all(torch.equal(_bytes_of(tensors[place].detach()), copy) for place, copy in self._copies)

    def _current_tokens(self) -> list[object]:
        return [_markings.get(alias.untyped_storage()) for alias in self._marked]


def read_only_array(tensor: Any) -> Floats:
    """A float32 tensor's memory. `numpy()` would count as a write, and would forbid resizing the tensor."""
    return np.asarray(_ReadOnlyMemory(tensor.detach()))


class _ReadOnlyMemory:
    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self.__array_interface__ = {
            "version": 3,
            "data": (address_of(tensor), True),
            "typestr": np.dtype(np.float32).str,
            "shape": tuple(tensor.shape),
            "strides": tuple(stride * tensor.element_size() for stride in tensor.stride()),
        }


def _mark(tensor: Any) -> bool:
    """Marks a storage, unless something outside PyTorch may write to it."""
    global _latest
    storage = tensor.untyped_storage()
    if not storage.resizable() or storage.is_shared():  # `numpy()` and `from_numpy` forbid resizing.
        return False
    if not _is_marked(tensor) or storage not in _markings:
        _latest = _markings[storage] = object()
        try:
            torch._lazy_clone(tensor)
        except RuntimeError:  # The memory is from an allocator that PyTorch cannot share.
            return False
    return True


def _bytes_of(tensor: Any) -> Any:
    """As integers, so that a NaN equals itself."""
    return tensor.view(
        {1: torch.uint8, 2: torch.int16, 4: torch.int32}.get(tensor.element_size(), torch.int64)
    )
