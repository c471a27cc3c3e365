"""The order of samples that can be reached at random: each once, shuffled or as they lie."""

from dataclasses import dataclass

import numpy as np

from headrace._loading.order.draws import Draws, Numbers
from headrace._loading.order.handover import Handover
from headrace._loading.order.ranks import Ranks
from headrace._loading.random_keys import permutation


@dataclass(frozen=True)
class Permutation:
    count: int
    seed: int | None
    """None keeps the source's order."""

    def share(self, epoch: int, ranks: Ranks, start: int, earlier: tuple[Handover, ...] = ()) -> Draws:
        places = places_of_rank(self.count, ranks, start, earlier)
        return Draws.first(places if self.seed is None else permutation(self.count, self.seed, epoch)[places])

    def neighbours(self, first: int, count: int) -> Draws:
        return Draws.first(np.arange(first, first + count) % self.count)


def places_of_rank(count: int, ranks: Ranks, start: int, earlier: tuple[Handover, ...]) -> Numbers:
    """Ranks take turns from a sequence of `count` draws, as under DistributedSampler."""
    left = np.arange(count)
    for handover in earlier:
        turn, rank = np.divmod(np.arange(len(left)), handover.world_size)
        left = left[turn >= handover.behind(len(left))[rank]]
    own = ranks.rank + ranks.world_size * np.arange(start, ranks.share(len(left)))
    return left[own % len(left)]
