"""Many ranges within shards, as arrays, and the arithmetic of cutting them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from headrace._loading.order.draws import Numbers
from headrace._loading.order.shares import ShardRange


@dataclass(frozen=True)
class Ranges:
    """Laid end to end, they are one line of samples. None is empty."""

    shard: Numbers
    start: Numbers
    stop: Numbers

    @classmethod
    def whole(cls, sizes: Numbers, order: Numbers | None = None) -> "Ranges":
        """All shards, in that order."""
        shard = np.arange(len(sizes)) if order is None else order
        return cls(shard, np.zeros_like(shard), sizes[shard]).without_empty()

    @property
    def lengths(self) -> Numbers:
        return self.stop - self.start

    def __getitem__(self, chosen: Numbers) -> "Ranges":
        return Ranges(self.shard[chosen], self.start[chosen], self.stop[chosen])

    def __iter__(self) -> Iterator[ShardRange]:
        return map(ShardRange, self.shard.tolist(), self.start.tolist(), self.stop.tolist())

    def without_empty(self) -> "Ranges":
        return self[np.flatnonzero(self.lengths)]

    def cut(self, first: int, count: int) -> "Ranges":
        """`count` samples of the line from `first` on, going round at its end."""
        total = int(self.lengths.sum())
        if first + count > total:
            laps = -(-(first % total + count) // total)
            return self[np.tile(np.arange(len(self.shard)), laps)].cut(first % total, count)
        return self.between(np.array([first]), np.array([first + count]))

    def between(self, firsts: Numbers, stops: Numbers) -> "Ranges":
        """Those stretches of the line, one after another."""
        ends = np.cumsum(self.lengths)
        lowest = ends.searchsorted(firsts, "right")
        touched = np.where(stops > firsts, ends.searchsorted(stops) + 1 - lowest, 0)
        chosen = spans(lowest, touched)
        shift = (self.stop - ends)[chosen]  # From a place on the line to one in the shard.
        return Ranges(
            self.shard[chosen],
            np.maximum(self.start[chosen], firsts.repeat(touched) + shift),
            np.minimum(self.stop[chosen], stops.repeat(touched) + shift),
        )

    def split(self, parts: int) -> "Ranges":
        """Each in that many parts of about one length."""
        bounds = self.start[:, None] + self.lengths[:, None] * np.arange(parts + 1) // parts
        return Ranges(self.shard.repeat(parts), bounds[:, :-1].ravel(), bounds[:, 1:].ravel()).without_empty()


def spans(firsts: Numbers, counts: Numbers) -> Numbers:
    """The concatenation of `range(first, first + count)` for each pair."""
    shifts = firsts - (np.cumsum(counts) - counts)
    return np.asarray(shifts.repeat(counts) + np.arange(counts.sum()))
