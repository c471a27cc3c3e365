"""PyTorch's DataLoader, with its images decoded and transformed by native threads."""

from multiprocessing.context import BaseContext
from random import Random
from typing import Any, TypeVar

import torch

from headrace import _machine
from headrace._arguments import whole_number
from headrace._loading.datasets.decoding import Decoder
from headrace._loading.datasets.explaining import explain
from headrace._loading.datasets.fetching import MainFetcher
from headrace._loading.datasets.workers import DeferringContext
from headrace._loading.pixels.engine import pixel_cache_bytes

# `tensors` adds to PyTorch's collation, and each epoch's workers would import `calling` anew.
from headrace._loading.transforms.deferred import calling, tensors  # noqa: F401
from headrace._loading.transforms.deferred.scope import Scope

_Sample = TypeVar("_Sample", covariant=True)
_MAX_THREADS = 1024
_CONTEXT = torch.utils.data.DataLoader.multiprocessing_context


class DataLoader(torch.utils.data.DataLoader[_Sample]):  # type: ignore[misc]
    """`torch.utils.data.DataLoader`, with all its arguments, that leaves the pixels to native threads.

    That needs no other change for torchvision's `ImageFolder`, timm's `ImageDataset`, and subsets and
    concatenations of them. A Dataset of your own calls `open_image`, and transforms with `T.convert(...)`.
    Any other Dataset loads as it does under PyTorch. `explain()` says which of these holds.
    Images that never meet `ToTensor` collate as uint8 NHWC.

    Args:
        threads: Native threads. By default `num_workers` of them, or one for each core if that is 0.
        pixel_cache: Most memory, in bytes or as in "8GB", for images as they are before any random step.

    **Known data sets.** `ImageFolder` and `DatasetFolder` need their default `loader`, and `ImageDataset` its
    "RGB" mode. Each epoch works on a shallow copy, so your objects never change. A subclass that overrides
    `__getitem__` counts as your own Dataset: give it `loader=hr.open_image` and a converted transform.

    **Seeds.** The order is PyTorch's. Augmentation makes other draws, which follow `torch.manual_seed`,
    `generator` and `worker_init_fn`. Without workers or a `generator`, steps share the global generator with
    the sampler, so epochs after the first are shuffled differently than under PyTorch. If `__getitem__` sets
    the generator, to crop an image and its mask alike, the original random steps run so that both match.

    **Masks and boxes.** torchvision's own steps take over for rotated or unclamped boxes, videos, NumPy
    arrays and palette images, and where steps fill masks with different values. Boxes of integers are rounded
    down once, and not after each step.

    **Bad files.** A bad file raises `SampleError`, which here is also an `OSError`, when its batch is due.
    The loop may go on. That holds for `ImageDataset` too, which by itself would load the next sample instead.
    """

    _decoder: Decoder | None = None

    def __init__(
        self,
        dataset: Any,
        *arguments: Any,
        threads: int | None = None,
        pixel_cache: float | str | None = None,
        **keywords: Any,
    ) -> None:
        self.threads = threads if threads is None else whole_number("threads", threads, 1, _MAX_THREADS)
        self.pixel_cache = pixel_cache_bytes(pixel_cache)
        super().__init__(dataset, *arguments, **keywords)

    def explain(self) -> str:
        """Says what is native, what is not, and which line to change.

        It finds out by loading a few samples in a process of its own, which leaves your objects as they are.
        """
        return explain(self, self._its_decoder().threads)

    @property
    def multiprocessing_context(self) -> BaseContext | None:
        """With workers, a context that starts them as the given one does. It carries the speed."""
        return DeferringContext(_CONTEXT.fget(self), self._its_decoder()) if self.num_workers else None

    @multiprocessing_context.setter
    def multiprocessing_context(self, context: Any) -> None:
        _CONTEXT.fset(self, context.given if isinstance(context, DeferringContext) else context)

    def _its_decoder(self) -> Decoder:
        threads = self.threads or min(self.num_workers or _machine.usable_cores(), _MAX_THREADS)
        if self._decoder is None or (self._decoder.threads, self._decoder.pixel_bytes) != (
            threads,
            self.pixel_cache,
        ):
            self._decoder = Decoder(threads, self.pixel_cache)
        return self._decoder

    def _get_iterator(self) -> Any:
        iterator = super()._get_iterator()
        if not self.num_workers:
            # The seed that workers would get, so that `generator` alone decides the augmentation here too.
            keys = None if self.generator is None else Random(iterator._base_seed)
            scope = Scope(keys, watches=True)
            iterator._dataset_fetcher = MainFetcher(iterator._dataset_fetcher, scope, self._its_decoder())
        return iterator
