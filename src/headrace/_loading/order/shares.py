"""A share is what one rank gets of an epoch, in the order of delivery.

It depends on the seed, the epoch and the data alone, not even on NumPy's version. An order works on the
samples' numbers and reads nothing, so any point of an epoch can be found again without replaying it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from headrace._loading.order.draws import Draws
from headrace._loading.order.handover import Handover
from headrace._loading.order.ranks import Ranks
from headrace._loading.order.shuffle_buffer import ShuffleBuffer


class ShardRange(NamedTuple):
    """Neighbours within one shard."""

    shard: int
    start: int
    stop: int | None
    """None stands for the end of a shard that has not been counted."""


class Turn(NamedTuple):
    """The next few samples of one of several shards that are read at once."""

    shard: int
    start: int
    stop: int
    end: int
    """Later turns go on from `stop` to here."""
    keep: NDArray[np.bool_] | None
    """Which of them are this rank's, if not all."""


@dataclass(frozen=True)
class Reading:
    """Samples to push through a shuffle buffer: ranges one after another, or else turns."""

    buffer: ShuffleBuffer
    ranges: Iterable[ShardRange] = ()
    turns: Iterator[Turn] | None = None


@dataclass(frozen=True)
class BufferedShare:
    """Of samples that stream: what leaves the buffer of each reading in turn."""

    readings: Iterable[Reading]


@dataclass(frozen=True)
class HeldShare:
    """Of samples that stream, but are few enough to be drawn from memory."""

    draws: Draws
    ranges: list[ShardRange]
    """All of the data."""
    memory: list[Any]
    """The samples of `ranges`, which the first share to be read leaves here for the later ones."""


StreamShare = BufferedShare | HeldShare
Share = Draws | StreamShare


class Order(Protocol):
    def share(self, epoch: int, ranks: Ranks, start: int, earlier: tuple[Handover, ...] = ()) -> Share:
        """Of what `earlier` ranks have left, without its first `start` samples.

        Its samples past `Ranks.own` are repeats.
        """

    def neighbours(self, first: int, count: int) -> Share:
        """Samples to stand in for lost ones, going round at the end of the data."""
