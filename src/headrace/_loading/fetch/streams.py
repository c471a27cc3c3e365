"""Reading a share of streamed shards, through its shuffle buffer."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import count, islice
from typing import Protocol, TypeVar

import numpy as np

from headrace._loading.order import Draws, ShardRange, StreamShare
from headrace._loading.order.shuffle_buffer import Leaving, ShuffleBuffer
from headrace._loading.runtime import Runtime
from headrace._loading.runtime.threads import interrupted

_BATCHES_AHEAD = 2


class Numbered(Protocol):
    @property
    def number(self) -> int:
        """The sample's index."""


Item = TypeVar("Item", bound=Numbered)
Batch = TypeVar("Batch")


def read_stream(
    share: StreamShare,
    read: Callable[[Iterable[ShardRange]], Generator[Item, None, None]],
    size: int,
    gather: Callable[[Draws, list[Item]], Batch],
    runtime: Runtime,
) -> Generator[Batch, None, None]:
    """One thread reads ahead. What it has read and is not yet due is the shuffle buffer.

    `read` gives the samples of ranges, one range after another. `gather` makes a batch of `size` of them.
    """
    thread, abandoned = runtime.threads("stream", 1), threading.Event()
    due = _when_due(
        read(share.stretches), share.buffer, size, lambda: abandoned.is_set() or not thread.is_open
    )

    def read_batch() -> Batch | None:
        items = list(islice(due, size))
        return gather(Draws.first(np.array([item.number for item in items])), items) if items else None

    try:
        ahead = deque(thread.start(read_batch) for _ in range(_BATCHES_AHEAD))
        while ready := thread.result(ahead.popleft()):
            ahead.append(thread.start(read_batch))
            yield ready
    finally:
        abandoned.set()


def _when_due(
    items: Generator[Item, None, None], buffer: ShuffleBuffer, step: int, stop: Callable[[], bool]
) -> Iterator[Item]:
    held: dict[int, Item] = {}

    def release(leaving: Leaving) -> Iterator[Item]:
        for turn in leaving.passed.tolist():
            del held[turn]
        return map(held.pop, leaving.due.tolist())

    with closing(items):
        for first in count(0, step):
            last = first - 1
            for last, item in enumerate(islice(items, step), first):
                if stop():
                    raise interrupted()
                held[last] = item
            yield from release(buffer.push(np.arange(first, last + 1)))
            if last + 1 < first + step:
                break
    yield from release(buffer.finish())
