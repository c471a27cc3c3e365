"""Which samples a rank gets in an epoch, and when.

That depends on the seed and the epoch alone, not even on NumPy's version. An order works on the samples'
numbers and reads nothing, so any point of an epoch can be found again without replaying it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from headrace._loading.keys import SAMPLES, keys, permutation
from headrace._loading.ranks import Ranks
from headrace._loading.shuffle_buffer import ShuffleBuffer

Numbers = NDArray[np.intp]


class Stretch(NamedTuple):
    """Neighbours within one shard."""

    shard: int
    start: int
    stop: int | None
    """None stands for the end of a shard that has not been counted."""


@dataclass(frozen=True)
class Passage:
    """A share of samples that stream. Every sample of the stretches is to be pushed through the buffer."""

    stretches: Iterator[Stretch]
    buffer: ShuffleBuffer


Share = Numbers | Passage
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

    def share(self, epoch: int, ranks: Ranks, start: int) -> Numbers:
        places = (ranks.rank + ranks.world_size * np.arange(start, ranks.share(self.count))) % self.count
        return places if self.seed is None else permutation(self.count, self.seed, epoch)[places]

    def neighbours(self, first: int, count: int) -> Numbers:
        return np.arange(first, first + count) % self.count


@dataclass(frozen=True)
class BufferedShards:
    """For samples that stream. Each rank reads one stretch of the shuffled shards into a shuffle buffer."""

    sizes: Numbers | int
    """How many samples each shard has, or merely how many shards there are, which does for one rank."""
    seed: int | None
    buffer: int

    def share(self, epoch: int, ranks: Ranks, start: int) -> Passage:
        count = self.sizes if isinstance(self.sizes, int) else len(self.sizes)
        shards = np.arange(count) if self.seed is None else permutation(count, self.seed, epoch)
        size, seed = (0, 0) if self.seed is None else (self.buffer, self.seed)
        if isinstance(self.sizes, int):
            whole = (Stretch(shard, 0, None) for shard in shards.tolist())
            return Passage(whole, ShuffleBuffer(size, seed, epoch, delivered=start))
        total = int(self.sizes.sum())
        first = ranks.before(total)
        buffer = ShuffleBuffer(size, seed, epoch, first=first, count=ranks.own(total), delivered=start)
        behind = buffer.fast_forward()
        return Passage(self._stretches(shards, first + behind, ranks.share(total) - behind), buffer)

    def neighbours(self, first: int, count: int) -> Passage:
        return Passage(self._stretches(np.arange(np.size(self.sizes)), first, count), ShuffleBuffer(0, 0, 0))

    def _stretches(self, shards: Numbers, first: int, count: int) -> Iterator[Stretch]:
        sizes = np.asarray(self.sizes)[shards]
        ends = np.cumsum(sizes)
        while count > 0:
            first %= int(ends[-1])
            place = int(ends.searchsorted(first, "right"))
            start = first - int(ends[place] - sizes[place])
            length = min(count, int(sizes[place]) - start)
            yield Stretch(int(shards[place]), start, start + length)
            first, count = first + length, count - length


def sample_keys(samples: list[int], seed: int, epoch: int) -> list[int]:
    """What decides the random choices of the steps that follow a Python function."""
    return list(keys(np.array(samples, np.intp) + SAMPLES, seed, epoch).tolist())
