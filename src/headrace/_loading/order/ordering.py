"""Chooses the order that a loader's arguments ask for and its data allows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._arguments import whole_number
from headrace._loading.order.bucketed import Bucketed
from headrace._loading.order.data import Data
from headrace._loading.order.draws import Draws, Numbers
from headrace._loading.order.mixing import Budget, Mixing, choose_mixing
from headrace._loading.order.mixing_check import check_mixing
from headrace._loading.order.permutation import Permutation
from headrace._loading.order.ranges import Ranges
from headrace._loading.order.ranks import Ranks
from headrace._loading.order.sampled import Sampled, check_sampler
from headrace._loading.order.shares import HeldShare, Order, Share
from headrace._loading.order.streamed import Streamed
from headrace._loading.order.weighted import Weighted, checked_weights


@dataclass(frozen=True)
class OrderArguments:
    seed: int
    shuffle: bool
    shuffle_buffer: int | None
    weights: object
    sampler: Iterable[Any] | None

    @classmethod
    def checked(
        cls,
        seed: int,
        shuffle: bool,
        shuffle_buffer: int | None,
        weights: object,
        sampler: Iterable[Any] | None,
    ) -> "OrderArguments":
        """As far as that can be done before the data is listed."""
        if shuffle_buffer is not None:
            shuffle_buffer = whole_number("shuffle_buffer", shuffle_buffer, 1)
        if sampler is not None:
            check_sampler(sampler, shuffle, weights)
        return cls(seed, bool(shuffle) or weights is not None, shuffle_buffer, weights, sampler)


class Ordering:
    def __init__(self, data: Data, arguments: OrderArguments, budget: Budget, batch_size: int) -> None:
        self._data, self._budget, self._batch_size = data, budget, batch_size
        self._seed, self._shuffle, self._buffer = arguments.seed, arguments.shuffle, arguments.shuffle_buffer
        self._mixings: dict[int, Mixing] = {}
        self._memory: list[Any] = []
        self._weighted: Weighted | None = None
        self._weights: NDArray[np.float64] | None = None
        self.sampled: Sampled | None = None
        self.bucketed: Bucketed | None = None
        if arguments.weights is not None:
            self._weights = checked_weights(
                arguments.weights, self._count_for("weights"), lambda: data.sample_classes
            )
            self._weighted = Weighted(self._weights, self._seed)
        if arguments.sampler is not None:
            self.sampled = Sampled(arguments.sampler, self._count_for("sampler"))
        self._streams = data.shards is not None and not (self._weighted or self.sampled)

    def batch_by_bucket(self, buckets_of: Callable[[Share], Numbers], drop_last: bool) -> None:
        """Makes each batch of one bucket. `buckets_of` finds that of each sample in a share."""
        if self.sampled:
            raise ValueError(
                "AspectBuckets and sampler would both decide the order; use weights, or index Samples"
            )
        count, shards = self._count_for("AspectBuckets"), self._data.shards
        in_order: Order = Streamed(shards.sizes, 0, None) if shards else Permutation(count, None)
        bucket_of = buckets_of(in_order.share(0, Ranks(0, 1, False), 0))
        seed, self._streams = self._seed if self._shuffle else None, False
        self.bucketed = Bucketed(bucket_of, self._weights, seed, self._batch_size, drop_last)

    @property
    def is_buffered(self) -> bool:
        return self._shuffle and self._streams

    @property
    def settings(self) -> dict[str, Any]:
        """Its part of a state."""
        return {
            "seed": self._seed,
            "shuffle": self._shuffle,
            "shuffle_buffer": self._buffer if self.is_buffered else None,
            **({"weights": self._weighted.digest} if self._weighted else {}),
            **({"sampler": True} if self.sampled else {}),
            **({"AspectBuckets": self.bucketed.digest} if self.bucketed else {}),
        }

    def order(self, mixing: Mixing | None) -> Order:
        """Under a sampler it serves only for stand-ins."""
        if self._streams and (shards := self._data.shards):
            return Streamed(shards.sizes, self._seed, mixing)
        return (
            self.bucketed
            or self._weighted
            or Permutation(self._data.count or 0, self._seed if self._shuffle else None)
        )

    def mixing(self, world_size: int) -> Mixing | None:
        """For an epoch that begins on that many ranks. Raises ValueError if it leaves the classes apart."""
        if self.is_buffered and world_size not in self._mixings and (shards := self._data.shards):
            mixing = choose_mixing(shards, self._budget, self._buffer, world_size)
            if self._buffer is None and shards.classes is not None:
                order, sample_bytes = (
                    Streamed(shards.sizes, self._seed, mixing),
                    self._budget.sample_bytes(shards),
                )
                check_mixing(order, shards.classes, world_size, self._batch_size, sample_bytes)
            self._mixings[world_size] = mixing
        return self._mixings.get(world_size)

    def readable(self, share: Share) -> Share:
        """The share in a form that the data can be read in."""
        if not isinstance(share, Draws) or (shards := self._data.shards) is None:
            return share
        assert not isinstance(shards.sizes, int)
        return HeldShare(share, list(Ranges.whole(shards.sizes)), self._memory)

    def _count_for(self, argument: str) -> int:
        """Drawing samples in any order takes data that can be reached at random, or that fits in memory."""
        self._data.settle_count()
        count, shards = self._data.count or 0, self._data.shards
        if shards and count > max(self._buffer or 0, self._budget.samples(shards)):
            size = count * self._budget.sample_bytes(shards)
            raise ValueError(
                f"{argument} draws samples in any order, and this source can only be read forwards and is "
                f"too large to hold unasked. Unpack it to a folder or a local plain .tar, or pass "
                f"shuffle_buffer={count} to hold it all, in about {size / 1e9:.1f} GB"
            )
        return count
