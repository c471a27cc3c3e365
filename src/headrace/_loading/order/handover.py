"""What is left of an epoch that was begun on another number of ranks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from headrace._loading.order.draws import Numbers


class Handover(NamedTuple):
    """How far some ranks came before others took over."""

    world_size: int
    done: tuple[int, ...]
    """How many samples of its share each rank has behind it. One number stands for all ranks.

    Under `AspectBuckets` it is how many batches each has behind it, and whether the ranks repeated any.
    """

    def shares(self, count: int) -> Numbers:
        """How many of `count` samples were each rank's own."""
        return count // self.world_size + (np.arange(self.world_size) < count % self.world_size)

    def behind(self, count: int) -> Numbers:
        """`done` for each rank, without repeats."""
        return np.minimum(self.done, self.shares(count))


def remaining(count: int, earlier: Iterable[Handover]) -> int:
    for handover in earlier:
        count -= int(handover.behind(count).sum())
    return count
