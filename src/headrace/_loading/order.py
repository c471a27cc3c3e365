"""Which samples a rank gets in an epoch, and when.

That depends on the seed and the epoch alone, not even on NumPy's version. An order works on the samples'
numbers and reads nothing, so any point of an epoch can be found again without replaying it.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from headrace._loading.ranks import Ranks

Numbers = NDArray[np.intp]

_STEP = np.uint64(0x9E3779B97F4A7C15)
# Each use of randomness takes its keys from a stretch of its own. The permutation's starts at 0.
_SLOTS, _LEFTOVERS, _SAMPLES, _SPARES = (stretch << 56 for stretch in range(1, 5))


@dataclass(frozen=True)
class Share:
    """One rank's part of an epoch."""

    samples: Numbers
    """In the order of delivery. Those past `Ranks.own` are repeats."""
    turns: Numbers | None = None
    """When each is read, where that is not the order of delivery."""

    def part(self, start: int, stop: int) -> "Share":
        return Share(self.samples[start:stop], None if self.turns is None else self.turns[start:stop])


class Order(Protocol):
    def share(self, epoch: int, ranks: Ranks) -> Share: ...


@dataclass(frozen=True)
class Permutation:
    """For samples that can be reached at random. Ranks take turns, as under DistributedSampler."""

    count: int
    seed: int | None
    """None keeps the source's order."""

    def share(self, epoch: int, ranks: Ranks) -> Share:
        places = (ranks.rank + ranks.world_size * np.arange(ranks.share(self.count))) % self.count
        return Share(places if self.seed is None else _permutation(self.count, self.seed, epoch)[places])


@dataclass(frozen=True)
class BufferedShards:
    """For samples that stream. Each rank reads one stretch of the shuffled shards into a shuffle buffer."""

    sizes: Numbers
    """How many samples each shard has."""
    seed: int | None
    buffer: int

    def share(self, epoch: int, ranks: Ranks) -> Share:
        count = int(self.sizes.sum())
        turns = np.arange(ranks.share(count))
        places = (ranks.before(count) + turns) % count
        if self.seed is None:
            return Share(places)
        shards = _permutation(len(self.sizes), self.seed, epoch)
        shifts = np.cumsum(self.sizes)[shards] - np.cumsum(self.sizes[shards])
        reads = places + np.repeat(shifts, self.sizes[shards])[places]
        own = ranks.own(count)
        turns[:own] = _through_buffer(own, min(self.buffer, own), self.seed, epoch, ranks.before(count))
        return Share(reads[turns], turns)


def sample_keys(samples: list[int], seed: int, epoch: int) -> list[int]:
    """What decides the random choices of the steps that follow a Python function."""
    return list(_keys(np.array(samples, np.intp) + _SAMPLES, seed, epoch).tolist())


def first_spare(lost: int, count: int, seed: int, epoch: int) -> int:
    """Where to start looking for samples that can stand in for a lost one."""
    return int(_keys(np.array([lost + _SPARES]), seed, epoch)[0]) % count


def _through_buffer(count: int, size: int, seed: int, epoch: int, first: int) -> Numbers:
    """The order in which arrivals leave a buffer.

    Once it is full, each arrival pushes out whichever came to its random slot before it. At the end, every
    slot is emptied in random order.
    """
    drawn = _keys(np.arange(size, count) + first + _SLOTS, seed, epoch) % np.uint64(max(size, 1))
    leftovers = np.argsort(_keys(np.arange(size) + first + _LEFTOVERS, seed, epoch))
    visits = np.argsort(np.concatenate([np.arange(size), drawn.astype(np.intp), leftovers]), kind="stable")
    pushed_out = np.empty_like(visits)
    pushed_out[visits[1:]] = visits[:-1]
    return pushed_out[size:]


def _permutation(count: int, seed: int, epoch: int) -> Numbers:
    """The numbers below `count`, sorted by a random key each."""
    return np.argsort(_keys(np.arange(count), seed, epoch))


def _keys(numbers: Numbers, seed: int, epoch: int) -> NDArray[np.uint64]:
    start = _mix(_mix(np.array([seed], np.uint64) - _STEP) ^ np.uint64(epoch))
    return _mix(start + numbers.astype(np.uint64) * _STEP)


def _mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser, in place. It is one to one, so distinct inputs never tie."""
    x ^= x >> np.uint64(30)
    x *= np.uint64(0xBF58476D1CE4E5B9)
    x ^= x >> np.uint64(27)
    x *= np.uint64(0x94D049BB133111EB)
    x ^= x >> np.uint64(31)
    return x
