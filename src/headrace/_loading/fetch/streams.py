"""Reading a share of streamed shards, through its shuffle buffer or from memory."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, compress, count, islice
from typing import Protocol, TypeVar

import numpy as np

from headrace._loading.fetch.open_shards import OpenShards
from headrace._loading.order import Draws, ShardRange, StreamShare
from headrace._loading.order.shares import BufferedShare, HeldShare, Turn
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
_Read = Callable[[Iterable[ShardRange]], Generator[Item, None, None]]


def read_stream(
    share: StreamShare,
    read: _Read[Item],
    size: int,
    gather: Callable[[Draws, list[Item]], Batch],
    runtime: Runtime,
) -> Generator[Batch, None, None]:
    """One thread reads ahead. What it has read and is not yet due is the shuffle buffer.

    `read` gives the samples of ranges, one range after another. `gather` makes a batch of `size` of them.
    """
    thread, abandoned = runtime.threads("stream", 1), threading.Event()

    def read_while_wanted(ranges: Iterable[ShardRange]) -> Generator[Item, None, None]:
        with closing(read(ranges)) as items:
            for item in items:
                if abandoned.is_set() or not thread.is_open:
                    raise interrupted()
                yield item
                del item  # Or each of many open shards would hold on to one.

    if isinstance(share, HeldShare):
        batches = _from_memory(share, read_while_wanted, size)
    else:
        batches = _through_buffers(share, read_while_wanted, size)

    def read_batch() -> Batch | None:
        batch = next(batches, None)
        return None if batch is None else gather(*batch)

    try:
        ahead = deque(thread.start(read_batch) for _ in range(_BATCHES_AHEAD))
        while ready := thread.result(ahead.popleft()):
            ahead.append(thread.start(read_batch))
            yield ready
    finally:
        abandoned.set()


def _from_memory(share: HeldShare, read: _Read[Item], size: int) -> Iterator[tuple[Draws, list[Item]]]:
    if not share.memory:
        share.memory[:] = list(read(share.ranges))
    for draws in share.draws.batches(size):
        items = [share.memory[place] for place in draws.index.tolist()]
        numbered = _first_draws(items)  # A sample's number need not be its place among all.
        yield Draws(numbered.index, draws.key - draws.index.astype(np.uint64) + numbered.key), items


def _through_buffers(
    share: BufferedShare, read: _Read[Item], size: int
) -> Iterator[tuple[Draws, list[Item]]]:
    due = chain.from_iterable(
        _when_due(read(each.ranges) if each.turns is None else _in_turns(each.turns, read), each.buffer, size)
        for each in share.readings
    )
    while items := list(islice(due, size)):
        yield _first_draws(items), items


def _first_draws(items: list[Item]) -> Draws:
    return Draws.first(np.array([item.number for item in items]))


def _in_turns(turns: Iterator[Turn], read: _Read[Item]) -> Generator[Item, None, None]:
    with closing(OpenShards(lambda shard_range: read([shard_range]))) as shards:
        for turn in turns:
            reader, is_last = shards.reader(turn)
            items = reader if is_last else islice(reader, turn.stop - turn.start)
            yield from items if turn.keep is None else compress(items, turn.keep.tolist())


def _when_due(items: Generator[Item, None, None], buffer: ShuffleBuffer, step: int) -> Iterator[Item]:
    held: dict[int, Item] = {}

    def release(leaving: Leaving) -> Iterator[Item]:
        for arrival in leaving.passed.tolist():
            del held[arrival]
        return map(held.pop, leaving.due.tolist())

    with closing(items):
        for first in count(0, step):
            before = len(held)
            held.update(enumerate(islice(items, step), first))
            arrived = len(held) - before
            yield from release(buffer.push(np.arange(first, first + arrived)))
            if arrived < step:
                break
    yield from release(buffer.finish())
