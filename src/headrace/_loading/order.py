"""The order of an epoch. It depends on the seed and the epoch alone, not even on NumPy's version."""

import numpy as np
from numpy.typing import NDArray

_STEP = np.uint64(0x9E3779B97F4A7C15)


def _mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser. It is one to one, so distinct inputs never tie."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def permutation(count: int, seed: int, epoch: int) -> NDArray[np.intp]:
    """The numbers below `count`, sorted by a random key each."""
    start = _mix(_mix(np.array([seed], np.uint64) - _STEP) ^ np.uint64(epoch))
    return np.argsort(_mix(start + np.arange(count, dtype=np.uint64) * _STEP))
