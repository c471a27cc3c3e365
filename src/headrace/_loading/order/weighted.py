"""The order under `weights`: as many draws as there are samples, with replacement."""

import hashlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from headrace._loading.order.draws import DrawCounter, Draws, Numbers
from headrace._loading.order.handover import Handover
from headrace._loading.order.permutation import places_of_rank
from headrace._loading.order.ranks import Ranks
from headrace._loading.random_keys import WEIGHTED, keys

_FRACTION_BITS = 53


class Weighted:
    def __init__(self, weights: NDArray[np.float64], seed: int) -> None:
        self.digest = hashlib.sha256(weights.astype("<f8").tobytes()).hexdigest()[:16]
        self._bounds = np.cumsum(weights / weights.max())  # Added one by one, so alike on every machine.
        self._seed = seed

    def share(self, epoch: int, ranks: Ranks, start: int, earlier: tuple[Handover, ...] = ()) -> Draws:
        count = len(self._bounds)
        sequence = DrawCounter(count).draws(self.drawn(np.arange(count), epoch))
        return sequence[places_of_rank(count, ranks, start, earlier)]

    def neighbours(self, first: int, count: int) -> Draws:
        """Drawn by weight too, so that a sample of weight 0 never stands in."""
        return Draws.first(self.drawn(np.arange(first, first + count), 0))

    def drawn(self, places: Numbers, epoch: int) -> Numbers:
        bits = keys(places + WEIGHTED, self._seed, epoch) >> np.uint64(64 - _FRACTION_BITS)
        points = bits * 2.0**-_FRACTION_BITS * self._bounds[-1]
        ascending = np.argsort(points)  # Searching in order stays in the cache, and is several times faster.
        drawn = np.empty(len(points), np.intp)
        drawn[ascending] = self._bounds.searchsorted(points[ascending], "right")
        return drawn


def checked_weights(
    weights: object, count: int, classes: Callable[[], Numbers | None]
) -> NDArray[np.float64]:
    if isinstance(weights, str):
        if weights != "balanced":
            raise ValueError(f'weights must be "balanced" or one number for each sample, not {weights!r}')
        return _balanced(classes())
    try:
        values = np.asarray(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f'weights must be "balanced" or one number for each sample ({error})') from None
    if values.shape != (count,):
        found = f"{len(values):,} numbers" if values.ndim == 1 else f"the shape {values.shape}"
        raise ValueError(
            f"weights has {found}, and the source has {count:,} samples; give one number for each sample, "
            "such as class_weights[samples.labels]"
        )
    if len(bad := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise ValueError(f"weights[{bad[0]}] is {values[bad[0]]}; a weight must be finite and not negative")
    if not values.any():
        raise ValueError("weights are all zero, so no sample can be drawn")
    return values


def _balanced(classes: Numbers | None) -> NDArray[np.float64]:
    if classes is None:
        raise ValueError(
            'weights="balanced" needs labels that are classes and are known before the first epoch, and this '
            "source has none; give one weight for each sample"
        )
    _, dense, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    return 1 / sizes[dense]
