"""Samples that stand in for a batch that was lost whole, so that all ranks keep the same number of batches.

Which ones stand in depends only on the lost batch's place in the epoch, so a resumed epoch gets the same.
Neighbouring places get neighbouring samples: a cut-off shard loses many batches in a row, and one stream then
serves them all, where fetching each from the start of its shard would read that shard over and over.
"""

import math
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from itertools import count, islice
from typing import Generic, TypeVar

import numpy as np

from headrace._loading.order import Draws, Order, Share
from headrace._loading.random_keys import SPARES, keys

_Loaded = TypeVar("_Loaded")

_BATCHES_IN_A_STREAM = 64
_MOST_STREAMS = 4
_GOLDEN_SECTION = 0.382


@dataclass
class _Stream(Generic[_Loaded]):
    batches: Generator[_Loaded, None, None]
    places: range
    """Those of the lost batches that it can still serve."""


class StandIns(Generic[_Loaded]):
    def __init__(
        self,
        order: Order,
        samples: int,
        batch_size: int,
        seed: int,
        epoch: int,
        load: Callable[[Share], Generator[_Loaded, None, None]],
    ) -> None:
        self._order, self._samples, self._batch_size, self._load = order, samples, batch_size, load
        self._seed, self._epoch = seed, epoch
        self._streams: dict[int, _Stream[_Loaded]] = {}

    def candidates(self, place: int) -> Generator[_Loaded, None, None]:
        """Full batches from all over the data, for the lost batch whose first sample has that place."""
        blocks = -(-self._samples // self._batch_size)
        stride = next(n for n in count(int(blocks * _GOLDEN_SECTION)) if math.gcd(n, blocks) == 1)
        origin = int(keys(np.array([SPARES]), self._seed, self._epoch)[0])
        for attempt in range(blocks):
            offset = origin + attempt * stride % blocks * self._batch_size
            yield self._batch(min(attempt, _MOST_STREAMS), place, (offset + place) % self._samples)

    def close(self) -> None:
        for stream in self._streams.values():
            stream.batches.close()
        self._streams.clear()

    def _batch(self, attempt: int, place: int, first_sample: int) -> _Loaded:
        stream, size = self._streams.get(attempt), self._batch_size
        if stream is None or place not in stream.places:
            if stream:
                stream.batches.close()
            goes_on = attempt < _MOST_STREAMS and not isinstance(self._order.neighbours(0, 1), Draws)
            length = size * (_BATCHES_IN_A_STREAM if goes_on else 1)
            batches = self._load(self._order.neighbours(first_sample, length))
            stream = self._streams[attempt] = _Stream(batches, range(place, place + length, size))
        passed = stream.places.index(place)
        deque(islice(stream.batches, passed), maxlen=0)
        stream.places = stream.places[passed + 1 :]
        return next(stream.batches)
