"""How streamed shards are mixed within a fixed amount of memory.

A batch from sorted data has about as many classes as there are places in the data that the buffer's samples
come from. Small shards give many places by themselves, and large ones must be read many at once. The budgets
are constants, so that the order is the same on every machine.
"""

from typing import NamedTuple

import numpy as np

from headrace._loading.order.data import Shards

_MIB = 1 << 20

PLACES = 512
"""Enough for a batch of 256 to have 80% of what a permutation gives, however many classes there are."""
MOST_PARTS = 4
"""A part is reached by reading past those before it, so four parts read a shard 2.5 times."""

_OPEN_BYTES = 512 * _MIB
_OPEN_BYTES_PER_BUFFER_BYTE = 4  # Whoever asks for a small buffer wants little memory.
_LEAST_OPEN_BYTES = 256 << 10
_FEW_SHARDS = 32
_BUFFERS_THAT_ALL_READ = 4


class Budget(NamedTuple):
    buffer_bytes: int
    least_sample_bytes: int
    """What keeping track of a sample costs, however small it is."""

    def sample_bytes(self, shards: Shards) -> int:
        return max(shards.sample_bytes(), self.least_sample_bytes)

    def samples(self, shards: Shards) -> int:
        """How many fit."""
        return max(self.buffer_bytes // self.sample_bytes(shards), 1)


FILES = Budget(512 * _MIB, 1024)
ROWS = Budget(128 * _MIB, 32)


class Mixing(NamedTuple):
    """A state holds this, so that an epoch ends in the order in which it began."""

    buffer: int
    """How many samples wait to leave at random."""
    lanes: int = 1
    """The most shards that are read at once."""
    parts: int = 1
    """Each shard is read at this many places."""
    reads_all: bool = False
    """Whether each of several ranks reads all the data, and keeps its share."""


def choose_mixing(shards: Shards, budget: Budget, buffer: int | None, world_size: int) -> Mixing:
    """`buffer` is the user's `shuffle_buffer`."""
    if not shards.is_local or isinstance(shards.sizes, int):
        # The first batch waits for the buffer to fill, and the network is slow.
        return Mixing(buffer or -(-budget.samples(shards) // 2))
    count, largest = int(shards.sizes.sum()), int(shards.sizes.max())
    size = buffer or budget.samples(shards)
    if largest * PLACES <= min(size, count // world_size):
        return Mixing(buffer or min(size, 2 * PLACES * largest))
    reads_all = world_size > 1 and count <= _BUFFERS_THAT_ALL_READ * size
    if count <= size * (world_size if reads_all else 1):
        return Mixing(size, reads_all=reads_all)
    open_bytes = min(_OPEN_BYTES, _OPEN_BYTES_PER_BUFFER_BYTE * size * budget.sample_bytes(shards))
    lanes = min(max(open_bytes // max(shards.open_bytes, _LEAST_OPEN_BYTES), 1), PLACES)
    per_rank = -(-int(np.count_nonzero(shards.sizes)) // (1 if reads_all else world_size))
    parts = min(max(round(min(lanes, _FEW_SHARDS) / per_rank), 1), MOST_PARTS) if shards.can_split else 1
    if buffer is None and min(lanes, per_rank) == PLACES:
        size = -(-size // 2)  # The lanes do the mixing, so the first batch need not wait as long.
    return Mixing(size, lanes, parts, reads_all)
