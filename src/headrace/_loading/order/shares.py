"""Which samples a rank gets in an epoch, and when.

That depends on the seed and the epoch alone, not even on NumPy's version. An order works on the samples'
numbers and reads nothing, so any point of an epoch can be found again without replaying it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from headrace._loading.order.draws import Draws, Numbers
from headrace._loading.order.ranks import Ranks
from headrace._loading.order.shuffle_buffer import ShuffleBuffer
from headrace._loading.random_keys import permutation


@dataclass(frozen=True)
class Shards:
    """Data that can only be read forwards, shard by shard. Its samples are numbered through all shards."""

    sizes: Numbers | int
    """How many samples each shard has, or merely how many shards there are, which does for one rank."""
    sample_bytes: Callable[[], int]
    """The mean memory of a sample that waits in a buffer. Finding it may take a request."""
    open_bytes: int = 0
    """The memory that reading one shard takes."""
    classes: Numbers | None = None
    """Each sample's class, if the labels are classes and are in memory."""
    is_local: bool = True


class ShardRange(NamedTuple):
    """Neighbours within one shard."""

    shard: int
    start: int
    stop: int | None
    """None stands for the end of a shard that has not been counted."""


@dataclass(frozen=True)
class StreamShare:
    """A share of samples that stream. Every sample of the stretches is to be pushed through the buffer."""

    stretches: Iterator[ShardRange]
    buffer: ShuffleBuffer


Share = Draws | StreamShare
"""One rank's part of an epoch, in the order of delivery. Its samples past `Ranks.own` are repeats."""


class Order(Protocol):
    def share(self, epoch: int, ranks: Ranks, start: int) -> Share:
        """Without its first `start` samples."""

    def neighbours(self, first: int, count: int) -> Share:
        """In the source's order, going round at its end."""


@dataclass(frozen=True)
class Permutation:
    """For samples that can be reached at random. Ranks take turns, as under DistributedSampler."""

    count: int
    seed: int | None
    """None keeps the source's order."""

    def share(self, epoch: int, ranks: Ranks, start: int) -> Draws:
        places = (ranks.rank + ranks.world_size * np.arange(start, ranks.share(self.count))) % self.count
        return Draws.first(places if self.seed is None else permutation(self.count, self.seed, epoch)[places])

    def neighbours(self, first: int, count: int) -> Draws:
        return Draws.first(np.arange(first, first + count) % self.count)


@dataclass(frozen=True)
class BufferedShards:
    """For samples that stream. Each rank reads one stretch of the shuffled shards into a shuffle buffer."""

    sizes: Numbers | int
    """How many samples each shard has, or merely how many shards there are, which does for one rank."""
    seed: int | None
    buffer: int

    def share(self, epoch: int, ranks: Ranks, start: int) -> StreamShare:
        count = self.sizes if isinstance(self.sizes, int) else len(self.sizes)
        shards = np.arange(count) if self.seed is None else permutation(count, self.seed, epoch)
        size, seed = (0, 0) if self.seed is None else (self.buffer, self.seed)
        if isinstance(self.sizes, int):
            whole = (ShardRange(shard, 0, None) for shard in shards.tolist())
            return StreamShare(whole, ShuffleBuffer(size, seed, epoch, delivered=start))
        total = int(self.sizes.sum())
        first = ranks.before(total)
        buffer = ShuffleBuffer(size, seed, epoch, first=first, count=ranks.own(total), delivered=start)
        behind = buffer.fast_forward()
        return StreamShare(self._stretches(shards, first + behind, ranks.share(total) - behind), buffer)

    def neighbours(self, first: int, count: int) -> StreamShare:
        return StreamShare(
            self._stretches(np.arange(np.size(self.sizes)), first, count), ShuffleBuffer(0, 0, 0)
        )

    def _stretches(self, shards: Numbers, first: int, count: int) -> Iterator[ShardRange]:
        sizes = np.asarray(self.sizes)[shards]
        ends = np.cumsum(sizes)
        while count > 0:
            first %= int(ends[-1])
            place = int(ends.searchsorted(first, "right"))
            start = first - int(ends[place] - sizes[place])
            length = min(count, int(sizes[place]) - start)
            yield ShardRange(int(shards[place]), start, start + length)
            first, count = first + length, count - length
