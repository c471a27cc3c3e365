"""Data sets whose code is known, and so can defer their images with no change by the user.

Each gets a shallow copy that opens and transforms with ours. The copy runs the class's own `__getitem__`, so
labels and all else are what they were. A subclass that overrides loading is the user's own code.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

from headrace._loading.datasets.files import open_deferred, open_image, open_listed
from headrace._loading.transforms.conversion import convert
from headrace._loading.transforms.origins import is_a

_FOLDERS = "torchvision.datasets.folder"
_TORCH = "torch.utils.data.dataset"
_GETTERS = ("__getitem__", "__getitems__")
# A class with one of these computes what the copy must replace, or cleans up when the copy is dropped.
_UNFIT_FOR_A_COPY = ("transform", "loader", "reader", "dataset", "datasets", "__del__")


def is_known(dataset: object) -> bool:
    """Whether its images are deferred under `DataLoader` as it stands."""
    return all(_adapter(part) for part in parts_of(dataset))


def deferring(dataset: Any) -> Any:
    """An equivalent of the data set. One that is not known is returned itself."""
    return _Copies().of(dataset)


def parts_of(dataset: Any) -> Iterator[Any]:
    """The data sets within subsets and concatenations."""
    if _loads_as(dataset, _TORCH, "Subset"):
        yield from parts_of(dataset.dataset)
    elif _loads_as(dataset, _TORCH, "ConcatDataset"):
        for each in dataset.datasets:
            yield from parts_of(each)
    else:
        yield dataset


class _Copies:
    """Parts that share a transform share its conversion."""

    def __init__(self) -> None:
        self._converted: dict[int, Any] = {}

    def of(self, dataset: Any) -> Any:
        if not any(_adapter(part) for part in parts_of(dataset)):
            return dataset
        twin = object.__new__(type(dataset))  # `copy` would run the hooks that the class has for pickling.
        vars(twin).update(vars(dataset))
        if adapt := _adapter(dataset):
            adapt(twin)
            twin.transform = self._convert(dataset.transform)
        elif _loads_as(dataset, _TORCH, "Subset"):
            twin.dataset = self.of(dataset.dataset)
        else:
            twin.datasets = [self.of(each) for each in dataset.datasets]
        return twin

    def _convert(self, transform: Any) -> Any:
        if transform is None or is_a(transform, "headrace."):
            return transform
        if id(transform) not in self._converted:
            try:
                self._converted[id(transform)] = convert(transform)
            except (TypeError, ValueError):  # It then runs as it is, and fails only if it would have.
                self._converted[id(transform)] = transform
        return self._converted[id(transform)]


def _loads_as(value: object, module: str, name: str) -> bool:
    """Whether it is of that class, and gets its items with that class's code."""
    known = getattr(sys.modules.get(module), name, None)
    if known is None or not isinstance(value, known) or not vars(value).keys().isdisjoint(_GETTERS):
        return False
    if any(hasattr(type(value), name) for name in _UNFIT_FOR_A_COPY):
        return False
    return all(getattr(type(value), name, None) is getattr(known, name, None) for name in _GETTERS)


def _adapter(dataset: Any) -> Callable[[Any], None] | None:
    if _loads_as(dataset, _FOLDERS, "DatasetFolder"):
        folders = sys.modules[_FOLDERS]
        is_pillow = dataset.loader in (folders.default_loader, folders.pil_loader, open_image)
        return _adapt_folder if is_pillow else None
    if _loads_as(dataset, "timm.data.dataset", "ImageDataset"):
        return _adapt_timm if dataset.input_img_mode == "RGB" and not dataset.load_bytes else None
    return None


def _adapt_folder(twin: Any) -> None:
    twin.loader = open_listed


def _adapt_timm(twin: Any) -> None:
    twin.reader, twin.load_bytes = _TimmReader(twin.reader), True


class _TimmReader:
    """Under `load_bytes`, timm's data set transforms whatever a sample's file gives to `read()`."""

    def __init__(self, theirs: Any) -> None:
        self._theirs = theirs
        self._lists_paths = _loads_as(theirs, "timm.data.readers.reader_image_folder", "ReaderImageFolder")

    def __len__(self) -> int:
        return len(self._theirs)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        file, *others = (self._theirs.samples if self._lists_paths else self._theirs)[index]
        return SimpleNamespace(
            read=partial(open_listed if self._lists_paths else open_deferred, file)
        ), *others


def deferring_collate(collate: Any) -> Any:
    """timm's `fast_collate` copies each image into the batch, which would decode it. Others are returned."""
    timms = getattr(sys.modules.get("timm.data.loader"), "fast_collate", None)
    return partial(_stack_for_timm, collate) if timms is not None and collate is timms else collate


def _stack_for_timm(fast_collate: Any, batch: Sequence[Any]) -> Any:
    import torch

    from headrace._loading.transforms.deferred.tensors import stacked

    images = stacked([sample[0] for sample in batch])
    if images is None or images.dtype != torch.uint8:
        return fast_collate(batch)
    nothing = torch.empty(0, dtype=torch.uint8)
    return images, *fast_collate([(nothing, *sample[1:]) for sample in batch])[1:]
