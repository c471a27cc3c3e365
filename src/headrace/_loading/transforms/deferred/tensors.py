"""The stand-in for a tensor. Stacking such tensors gives another, and all else decodes them first."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils._pytree import tree_map
from torch.utils.data._utils.collate import collate_tensor_fn, default_collate_fn_map

from headrace._loading.transforms.deferred.notes import Note
from headrace._loading.transforms.deferred.pictures import DeferredImage
from headrace._loading.transforms.deferred.scope import THREAD, Deferred, Watch
from headrace._loading.transforms.images import Wrapper, as_theirs

_Tensor = torch.Tensor
_NEED_NO_PIXELS = {
    *(
        getattr(_Tensor, name)
        for name in ("size", "dim", "ndimension", "numel", "is_floating_point", "__len__")
    ),
    *(
        getattr(_Tensor, name).__get__
        for name in ("shape", "dtype", "ndim", "device", "is_cpu", "is_cuda", "requires_grad")
    ),
}


class DeferredTensor(Deferred, torch.Tensor):  # type: ignore[misc]
    """Has a shape and a dtype, and no memory."""

    _wrapper = Wrapper.TENSOR
    _watch: Watch | None = None
    _real: Any = None
    """What it stands for, if it has its pixels but could not turn into that."""

    def __new__(cls, notes: Sequence[Note], shape: tuple[int, ...]) -> "DeferredTensor":
        dtype = getattr(torch, notes[0].route.dtype)
        self: DeferredTensor = _Tensor._make_wrapper_subclass(cls, shape, dtype=dtype, device="cpu")
        torch._C._set_throw_on_mutable_data_ptr(self)  # Else C++ code that asks for its memory would crash.
        self._notes, self._shape = notes, shape
        if scope := THREAD.scope:
            self._watch = scope.add(self)
        return self

    def __init__(self, notes: Sequence[Note], shape: tuple[int, ...]) -> None:
        pass

    def _receive(self, images: NDArray[Any]) -> None:
        real = as_theirs(images.reshape(self._shape), self._wrapper)
        if self._watch:
            self._watch.clear()
        try:
            torch.utils.swap_tensors(self, real)
        except RuntimeError:  # PyTorch holds it, in the middle of an operation.
            self._real, self._notes = real, ()

    def _remade(self) -> tuple[Any, ...]:
        return deferred_tensor, (self._notes, self._shape, self._wrapper)

    def as_subclass(self, kind: type) -> Any:
        """PyTorch does not pass this one through `__torch_function__`."""
        return real_tensor(self).as_subclass(kind)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return real_tensor(self).__reduce_ex__(protocol)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function is torch.stack and args[1:] in ((), (0,)) and kwargs in ({}, {"dim": 0}):
            if args and (stack := stacked(args[0])) is not None:
                return stack
        elif args and _is_waiting(first := args[0]):
            if function in _NEED_NO_PIXELS:
                with torch._C.DisableTorchFunctionSubclass():
                    return function(*args, **kwargs)
            if function is _Tensor.float and not kwargs and first._notes[0].route.dtype == "float32":
                return first
        return function(*tree_map(real_tensor, args), **tree_map(real_tensor, kwargs))

    @classmethod
    def __torch_dispatch__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return function(*tree_map(real_tensor, args), **tree_map(real_tensor, kwargs or {}))


def _is_waiting(value: object) -> bool:
    return isinstance(value, DeferredTensor) and bool(value._notes)


def real_tensor(value: Any) -> Any:
    """What a deferred tensor stands for. Any other value is returned as it is."""
    if isinstance(value, DeferredTensor):
        value._decode()
    return value._real if isinstance(value, DeferredTensor) else value


def deferred_tensor(notes: Sequence[Note], shape: tuple[int, ...], wrapper: Wrapper) -> DeferredTensor:
    return (_deferred_tv_image() if wrapper is Wrapper.TV_IMAGE else DeferredTensor)(notes, shape)


def tensor_for(note: Note, wrapper: Wrapper = Wrapper.TENSOR) -> DeferredTensor:
    (width, height), route = note.size(), note.route
    shape = (route.channels, height, width) if route.has_channels_first else (height, width, route.channels)
    return deferred_tensor((note,), shape, wrapper)


def stacked(tensors: Sequence[Any]) -> DeferredTensor | None:
    """None unless all are deferred and alike."""
    if not all(map(_is_waiting, tensors)):
        return None
    forms = {(each._shape, each._notes[0].route.dtype) for each in tensors}
    if len(forms) != 1:
        return None
    return DeferredTensor(
        [note for each in tensors for note in each._notes], (len(tensors), *tensors[0]._shape)
    )


def _collate_tensors(batch: Sequence[Any], *, collate_fn_map: Any = None) -> Any:
    stack = stacked(batch)
    return collate_tensor_fn([real_tensor(each) for each in batch]) if stack is None else stack


def _collate_pictures(batch: Sequence[Any], *, collate_fn_map: Any = None) -> Any:
    """As uint8 (N, H, W, C), which is what `Loader` gives for steps without `ToTensor`."""
    return _collate_tensors(
        [
            tensor_for(each._notes[0])
            if getattr(each, "_notes", None)
            else torch.from_numpy(np.atleast_3d(np.array(each)))
            for each in batch
        ]
    )


@cache
def _deferred_tv_image() -> type[DeferredTensor]:
    from torchvision import tv_tensors

    class DeferredTVImage(DeferredTensor, tv_tensors.Image):  # type: ignore[misc]
        _wrapper = Wrapper.TV_IMAGE

    default_collate_fn_map[DeferredTVImage] = _collate_tensors
    return DeferredTVImage


# This table is how PyTorch lets other types join `default_collate`.
default_collate_fn_map[DeferredTensor] = _collate_tensors
default_collate_fn_map[DeferredImage] = _collate_pictures
