"""A multiprocessing context whose workers send notes, and whose queues turn them into pixels.

PyTorch makes its worker processes and their queues from a loader's context, and frameworks that rebuild a
loader pass its context on. So the speed goes wherever the context goes, and all else is PyTorch's own code.
"""

import gc
import math
import multiprocessing
import queue
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.context import BaseContext
from multiprocessing.queues import Queue
from typing import Any

from torch.utils.data import _DatasetKind, get_worker_info

from headrace._loading.datasets.decoding import Decoder
from headrace._loading.datasets.fetching import Failure, WorkerFetcher
from headrace._loading.datasets.parcels import Delivery, Parcel
from headrace._loading.errors import SampleError
from headrace._loading.transforms.deferred.scope import THREAD, Scope

# Batches in flight: two, or more if they would give each thread fewer images than this to go on with,
# or would not hide the storage's latency.
_BATCHES_AHEAD, _IMAGES_PER_THREAD = 2, 8


class DeferringContext(BaseContext):
    """Starts processes as the user's context does, or as the default one if there is none."""

    def __init__(self, given: BaseContext | None, decoder: Decoder) -> None:
        self.given, self._decoder = given, decoder

    def get_context(self, method: str | None = None) -> Any:
        """Locks and events ask for it."""
        return (self.given or multiprocessing).get_context(method)

    def get_start_method(self, allow_none: bool = False) -> Any:
        return (self.given or multiprocessing).get_start_method(allow_none)

    def Process(self, target: Callable[..., None], **options: Any) -> Any:  # noqa: N802
        return self.get_context().Process(target=partial(_work, target), **options)

    def Queue(self, maxsize: int = 0) -> Any:  # noqa: N802
        return _DecodingQueue(maxsize, self.get_context(), self._decoder)


def _work(loop: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
    """Runs PyTorch's loop in a worker process, where each pass over the data set gets our fetcher."""
    create, scope = _DatasetKind.create_fetcher, Scope()

    def create_fetcher(kind: Any, dataset: Any, *others: Any) -> Any:
        fetcher = create(kind, dataset, *others)
        is_the_workers = THREAD.scope is None and dataset is get_worker_info().dataset
        return WorkerFetcher(fetcher, scope) if is_the_workers else fetcher

    gc.freeze()  # Notes are many small objects. A collection that they set off would copy the parent's heap.
    THREAD.scope = None
    _DatasetKind.create_fetcher = staticmethod(create_fetcher)
    loop(*arguments, **keywords)


class _Message:
    """What a worker has sent: nested tuples, one of whose members may be a parcel."""

    def __init__(self, content: Any, decoder: Decoder) -> None:
        self._content, self._parcel = content, _parcel_in(content)
        self._batch: Any = None
        self.delivery: Delivery | None = None
        if self._parcel:
            self._batch, waiting = self._parcel.opened()
            self.delivery = Delivery(decoder, waiting) if waiting else None

    def finished(self) -> Any:
        try:
            if self.delivery:
                self.delivery.finish()
        except (SampleError, OSError, MemoryError) as error:
            self._batch = Failure(error)
        return _replaced(self._content, self._parcel, self._batch) if self._parcel else self._content


def _parcel_in(content: Any) -> Parcel | None:
    """PyTorch sends (number, batch), and torchdata (number, (batch, worker, state))."""
    data = content[1] if type(content) is tuple and len(content) == 2 else None
    data = data[0] if type(data) is tuple and data else data
    return data if isinstance(data, Parcel) else None


def _replaced(content: Any, parcel: Parcel, batch: Any) -> Any:
    number, data = content
    return number, batch if data is parcel else (batch, *data[1:])


class _DecodingQueue(Queue):  # type: ignore[type-arg]
    """Starts to decode the batches that have arrived, and hands them out whole, in that order."""

    _decoder = Decoder(0)  # For a copy in a spawned worker, which gets no parcels.
    _ahead: deque[_Message] | None = None

    def __init__(self, maxsize: int, context: BaseContext, decoder: Decoder) -> None:
        super().__init__(maxsize, ctx=context)
        self._decoder = decoder

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        ahead = self._ahead = self._ahead or deque()
        if not ahead:
            ahead.append(_Message(super().get(block, timeout), self._decoder))
        if delivery := ahead[0].delivery:
            self._look_ahead(ahead)
            if not delivery.decoding.is_done_within(math.inf if timeout is None else timeout):
                raise queue.Empty
            self._look_ahead(ahead)
        return ahead.popleft().finished()

    def _look_ahead(self, ahead: deque[_Message]) -> None:
        wanted = max(_IMAGES_PER_THREAD * self._decoder.threads, self._decoder.pool.samples_ahead())

        def has_room() -> bool:
            images = sum(each.delivery.count for each in list(ahead)[1:] if each.delivery)
            return len(ahead) <= _BATCHES_AHEAD or images < wanted

        with suppress(queue.Empty):
            while has_room():
                ahead.append(_Message(super().get(block=False), self._decoder))
