"""The order under `AspectBuckets`: each batch is of one bucket, and the ranks take batches in turns."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from headrace._loading.order.draws import DrawCounter, Draws, Numbers
from headrace._loading.order.handover import Handover
from headrace._loading.order.ranks import Ranks
from headrace._loading.order.weighted import Weighted
from headrace._loading.random_keys import permutation


class Bucketed:
    """An epoch is a sequence of draws as usual. A bucket's draws are cut into batches as they come."""

    def __init__(
        self,
        bucket_of: Numbers,
        weights: NDArray[np.float64] | None,
        seed: int | None,
        batch_size: int,
        drop_last: bool,
    ) -> None:
        """Without a `seed`, the sequence is the source's order."""
        self.digest = hashlib.sha256(bucket_of.astype("<i8").tobytes()).hexdigest()[:16]
        self._bucket_of, self._weights, self._seed = bucket_of, weights, seed
        self._batch_size, self._drop_last = batch_size, drop_last
        self._drawable = np.arange(len(bucket_of)) if weights is None else np.flatnonzero(weights)
        self._sizes = np.bincount(bucket_of)
        """How many draws each bucket has. Even under weights all epochs have as many, as `len()` needs."""
        if weights is not None:
            ends = np.cumsum(np.bincount(bucket_of, weights / weights.max()))
            self._sizes = np.diff(np.rint(ends / ends[-1] * len(bucket_of)).astype(np.intp), prepend=0)

    def batches(self, ranks: Ranks, epoch: int = 0, earlier: tuple[Handover, ...] = ()) -> int:
        """How many this rank gets. That is the same on all, unless there are too few samples for it."""
        if not earlier and (ranks.repeats or self._drop_last or ranks.world_size == 1):
            counts = (
                self._sizes // self._batch_size if self._drop_last else -(-self._sizes // self._batch_size)
            )
            return self._turns(int(counts.sum()), ranks)
        return len(self._of_rank(self._cut(self._left(epoch, earlier)), ranks))

    def share(self, epoch: int, ranks: Ranks, start: int, earlier: tuple[Handover, ...] = ()) -> Draws:
        """`start` counts each batch as full."""
        draws = self._left(epoch, earlier)
        batches = self._of_rank(self._cut(draws), ranks)[start // self._batch_size :]
        chosen = draws[np.concatenate([np.empty(0, np.intp), *batches])]
        return Draws(chosen.index, chosen.key, np.cumsum([len(batch) for batch in batches], dtype=np.intp))

    def neighbours(self, first: int, count: int) -> Draws:
        """All from one bucket."""
        sample = self._drawable[first % len(self._drawable)]
        alike = self._drawable[self._bucket_of[self._drawable] == self._bucket_of[sample]]
        return Draws.first(alike[(alike.searchsorted(sample) + np.arange(count)) % len(alike)])

    def _sequence(self, epoch: int) -> Draws:
        count = len(self._bucket_of)
        order = np.arange(count) if self._seed is None else permutation(count, self._seed, epoch)
        if self._weights is None:
            return Draws.first(order)
        drawn, firsts = [], np.cumsum(self._sizes) - self._sizes
        for bucket in np.flatnonzero(self._sizes).tolist():
            members = np.flatnonzero(self._bucket_of == bucket)
            places = firsts[bucket] + np.arange(self._sizes[bucket])
            drawn.append(members[Weighted(self._weights[members], self._seed or 0).drawn(places, epoch)])
        return DrawCounter(count).draws(np.concatenate(drawn)[order])

    def _left(self, epoch: int, earlier: tuple[Handover, ...]) -> Draws:
        """The sequence without what earlier ranks have handed out. Their `done` counts batches."""
        draws = self._sequence(epoch)
        for world_size, (done, repeats) in earlier:
            batches, is_left = self._cut(draws), np.ones(len(draws), bool)
            for rank in range(world_size):
                for batch in self._of_rank(batches, Ranks(rank, world_size, bool(repeats)))[:done]:
                    is_left[batch] = False
            draws = draws[np.flatnonzero(is_left)]
        return draws

    def _cut(self, draws: Draws) -> list[Numbers]:
        """Batches of places in `draws`, in the order of their first."""
        buckets, size = self._bucket_of[draws.index], self._batch_size
        batches = []
        for bucket in np.flatnonzero(np.bincount(buckets)).tolist():
            places = np.flatnonzero(buckets == bucket)
            stop = len(places) - (len(places) % size if self._drop_last else 0)
            batches += [places[first : first + size] for first in range(0, stop, size)]
        return sorted(batches, key=lambda batch: batch[0])

    def _turns(self, batches: int, ranks: Ranks) -> int:
        is_cut_short = self._drop_last and not ranks.repeats
        return batches // ranks.world_size if is_cut_short else -(-batches // ranks.world_size)

    def _of_rank(self, batches: list[Numbers], ranks: Ranks) -> list[Numbers]:
        """The last turn may lack batches. It is then filled with repeats, dropped, or filled by splitting."""
        wanted = self._turns(len(batches), ranks) * ranks.world_size
        if ranks.repeats or self._drop_last:
            return [batches[turn % len(batches)] for turn in range(ranks.rank, wanted, ranks.world_size)]
        batches, place = list(batches), len(batches) - 1
        while len(batches) < wanted and place >= 0:
            if len(batches[place]) > 1:
                batches[place : place + 1] = np.array_split(batches[place], 2)
                place += 2
            place -= 1
        return batches[ranks.rank :: ranks.world_size]
