"""The order of samples that stream: shuffled shards, read in lanes into a shuffle buffer.

Each rank reads one stretch of the shuffled shards. Data that is small enough is read whole by every rank,
which keeps a random one of every `world_size` samples.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from headrace._loading.order.draws import Numbers
from headrace._loading.order.handover import Handover
from headrace._loading.order.lanes import Lanes
from headrace._loading.order.mixing import Mixing
from headrace._loading.order.ranges import Ranges
from headrace._loading.order.ranks import Ranks
from headrace._loading.order.shares import BufferedShare, Reading, ShardRange
from headrace._loading.order.shuffle_buffer import ShuffleBuffer
from headrace._loading.random_keys import LANES, SIEVE, keys, permutation

_ROUNDS_IN_A_BUFFER = 2


@dataclass(frozen=True)
class Streamed:
    sizes: Numbers | int
    """How many samples each shard has, or merely how many shards there are, which does for one rank."""
    seed: int
    mixing: Mixing | None
    """None keeps the source's order."""

    def share(
        self, epoch: int, ranks: Ranks, start: int, earlier: tuple[Handover, ...] = ()
    ) -> BufferedShare:
        if isinstance(self.sizes, int):
            whole = (ShardRange(shard, 0, None) for shard in self._shuffled(self.sizes, epoch).tolist())
            return BufferedShare(
                [Reading(ShuffleBuffer(self._buffer, self.seed, epoch, delivered=start), whole)]
            )
        if earlier:
            return BufferedShare(self._taken_over(epoch, ranks, start, earlier))
        return BufferedShare(self._readings(epoch, ranks, start, ranks.share(self._count)))

    def neighbours(self, first: int, count: int) -> BufferedShare:
        return BufferedShare([_unshuffled(Ranges.whole(np.asarray(self.sizes)).cut(first, count))])

    def preview(self, ranks: Ranks, most: int) -> Numbers:
        """The numbers of the samples that the rank gets first in epoch 0: all, or about `most`."""
        assert self.mixing
        sizes, buffer = np.asarray(self.sizes), self._shuffle_buffer(0, ranks, 0, None)
        stop = min(self._arrival(ranks, most + buffer.size), int(self._source(0, ranks).lengths.sum()))
        arrivals = self._lanes(0, ranks).samples(stop, np.cumsum(sizes) - sizes)
        if self._sieves(ranks):
            arrivals = arrivals[self._sieve(0, ranks, 0, stop)]
        return buffer.push(arrivals).due

    @property
    def _count(self) -> int:
        return int(np.sum(self.sizes))

    @property
    def _buffer(self) -> int:
        return self.mixing.buffer if self.mixing else 0

    def _readings(self, epoch: int, ranks: Ranks, start: int, stop: int) -> Iterator[Reading]:
        """For those of the rank's deliveries."""
        own, first = ranks.own(self._count), ranks.before(self._count)
        if start >= stop:
            return
        buffer = self._shuffle_buffer(epoch, ranks, start, stop)
        behind = buffer.fast_forward()
        needed = stop if stop > own else min(stop + buffer.size, own)
        if not self.mixing or (self.mixing.lanes == 1 and not self._sieves(ranks)):
            yield Reading(buffer, self._line(epoch).cut(first + behind, needed - behind))
            return
        if start < own:
            sieve = partial(self._sieve, epoch, ranks) if self._sieves(ranks) else None
            arrivals = self._arrival(ranks, behind), self._arrival(ranks, min(needed, own))
            yield Reading(buffer, turns=self._lanes(epoch, ranks).turns(*arrivals, sieve))
        if stop > own:  # The first sample of a shard is the cheapest to repeat.
            yield _unshuffled(
                Ranges.whole(np.asarray(self.sizes), self._line(epoch).cut(first, 1).shard).cut(0, 1)
            )

    def _taken_over(
        self, epoch: int, ranks: Ranks, start: int, earlier: tuple[Handover, ...]
    ) -> Iterator[Reading]:
        """New ranks divide what the ranks before them have left, laid end to end."""
        began = earlier[0]
        left = Ranges.whole(
            began.shares(self._count)
        )  # Each "shard" is what one of the first ranks delivers.
        for handover in earlier:
            count = int(left.lengths.sum())
            stops = np.cumsum(handover.shares(count))
            left = left.between(stops - handover.shares(count) + handover.behind(count), stops)
        count = int(left.lengths.sum())
        if start < ranks.share(count):
            for rank, first, stop in left.cut(ranks.before(count) + start, ranks.share(count) - start):
                assert stop is not None
                yield from self._readings(epoch, Ranks(rank, began.world_size, False), first, stop)

    def _shuffle_buffer(self, epoch: int, ranks: Ranks, start: int, stop: int | None) -> ShuffleBuffer:
        first, own = ranks.before(self._count), ranks.own(self._count)
        return ShuffleBuffer(
            self._buffer, self.seed, epoch, first=first, count=own, delivered=start, stop=stop
        )

    def _shuffled(self, count: int, epoch: int) -> Numbers:
        return permutation(count, self.seed, epoch) if self.mixing else np.arange(count)

    def _line(self, epoch: int) -> Ranges:
        """All the data, in the order in which the ranks divide it."""
        sizes = np.asarray(self.sizes)
        if not self.mixing or self.mixing.parts == 1:
            return Ranges.whole(sizes, self._shuffled(len(sizes), epoch))
        parts = Ranges.whole(sizes).split(self.mixing.parts)
        return parts[self._shuffled(len(parts.shard), epoch)]

    def _source(self, epoch: int, ranks: Ranks) -> Ranges:
        """What the rank reads."""
        line = self._line(epoch)
        return line if self._sieves(ranks) else line.cut(ranks.before(self._count), ranks.own(self._count))

    def _lanes(self, epoch: int, ranks: Ranks) -> Lanes:
        assert self.mixing
        shuffled = permutation(self.mixing.lanes, self.seed, epoch, LANES)
        return Lanes(self._source(epoch, ranks), shuffled, -(-self._buffer // _ROUNDS_IN_A_BUFFER))

    def _sieves(self, ranks: Ranks) -> bool:
        return bool(self.mixing and self.mixing.reads_all and ranks.world_size > 1)

    def _arrival(self, ranks: Ranks, own: int) -> int:
        """How many samples the rank has to read to get that many of its own."""
        return min(own * ranks.world_size, self._count) if self._sieves(ranks) else own

    def _sieve(self, epoch: int, ranks: Ranks, first: int, stop: int) -> NDArray[np.bool_]:
        """Of each `world_size` arrivals, every rank gets one. A short last group goes to the first ranks."""
        group, place = np.divmod(np.arange(first, stop), ranks.world_size)
        shift = (keys(group + SIEVE, self.seed, epoch) % np.uint64(ranks.world_size)).astype(np.intp)
        shift[group == self._count // ranks.world_size] = 0
        return np.asarray((place + shift) % ranks.world_size == ranks.rank)


def _unshuffled(ranges: Ranges) -> Reading:
    return Reading(ShuffleBuffer(0, 0, 0), ranges)
