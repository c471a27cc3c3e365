"""Reading many shards at once.

The ranges that a rank reads are sorted into lanes, each of which covers one part of the source, so that
sorted data is read at evenly spread places. In each round, every lane gives the same fraction of its samples,
so all lanes last to the end of the epoch. The samples arrive round by round, and within a round lane by lane.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from headrace._loading.order.draws import Numbers
from headrace._loading.order.ranges import Ranges, spans
from headrace._loading.order.shares import Turn

Sieve = Callable[[int, int], NDArray[np.bool_]]
"""Says which of the arrivals from one number up to another are kept."""


class Lanes:
    """`ranges` keep their order within a lane. `shuffled` is a permutation with one number for each lane."""

    def __init__(self, ranges: Ranges, shuffled: Numbers, round_size: int) -> None:
        total = int(ranges.lengths.sum())
        in_source = np.lexsort((ranges.start, ranges.shard))
        lane = np.empty_like(in_source)
        if len(lane) <= len(shuffled):
            lane[in_source] = shuffled[: len(lane)]
        else:
            middles = np.cumsum(ranges.lengths[in_source]) - (ranges.lengths[in_source] + 1) // 2
            lane[in_source] = shuffled[middles * len(shuffled) // total]
        self._line = ranges[np.argsort(lane, kind="stable")]
        self._lengths = np.zeros(len(shuffled), np.intp)
        np.add.at(self._lengths, lane, ranges.lengths)
        self._firsts = np.cumsum(self._lengths) - self._lengths
        self._rounds = min(-(-total // round_size), int(self._lengths.max()))

    def turns(self, first: int, stop: int, sieve: Sieve | None) -> Iterator[Turn]:
        """For the arrivals from `first` up to `stop`."""
        line = self._line.between(self._firsts + self._read(first), self._firsts + self._read(stop))
        lengths = self._read(stop) - self._read(first)
        ranges, ends = list(line), np.cumsum(line.lengths).tolist()
        places = (np.cumsum(lengths) - lengths).tolist()  # Of each lane, on that line.
        for before, after in pairwise(self._stages(first, stop)):
            counts = after - before
            keep, kept = sieve(int(before.sum()), int(after.sum())) if sieve else None, 0
            for lane, count in zip(np.flatnonzero(counts).tolist(), counts[counts > 0].tolist(), strict=True):
                goal = places[lane] + count
                while (place := places[lane]) < goal:
                    at = bisect_right(ends, place)
                    shard, _, end = ranges[at]
                    assert end is not None
                    start, length = end - (ends[at] - place), min(goal, ends[at]) - place
                    own = None if keep is None else keep[kept : kept + length]
                    yield Turn(shard, start, start + length, end, own)
                    places[lane], kept = place + length, kept + length

    def samples(self, stop: int, shard_firsts: Numbers) -> Numbers:
        """The numbers of the first `stop` samples that `turns` gives, without the cost of a turn for each."""
        stages = np.array(list(self._stages(0, stop)))
        read = self._line.between((self._firsts + stages[:-1]).ravel(), (self._firsts + stages[1:]).ravel())
        return spans(shard_firsts[read.shard] + read.start, read.lengths)

    def _stages(self, first: int, stop: int) -> Iterator[Numbers]:
        """How far each lane is read at `first`, after each round from there on, and at `stop`."""
        yield self._read(first)
        for number in range(self._round_of(first) + 1, self._round_of(stop) + 1):
            yield self._before(number)
        yield self._read(stop)

    def _read(self, arrivals: int) -> Numbers:
        """How many samples each lane has given after that many arrivals."""
        number = self._round_of(arrivals)
        before, counts = self._before(number), self._before(number + 1) - self._before(number)
        ahead = before.sum() + np.cumsum(counts) - counts
        return np.asarray(before + np.clip(arrivals - ahead, 0, counts))

    def _round_of(self, arrival: int) -> int:
        return bisect_right(range(self._rounds), arrival, key=lambda n: int(self._before(n).sum())) - 1

    def _before(self, number: int) -> Numbers:
        return self._lengths * number // self._rounds
