"""Random numbers that depend only on a seed, an epoch and a place."""

import numpy as np
from numpy.typing import NDArray

# Each use of randomness takes its keys from a stretch of its own. The permutation's starts at 0.
SLOTS, LEFTOVERS, SAMPLES, SPARES, WEIGHTED, LANES, SIEVE = (stretch << 56 for stretch in range(1, 8))

SPLITS = 15 << 56

_STEP = np.uint64(0x9E3779B97F4A7C15)


def keys(places: NDArray[np.intp] | NDArray[np.uint64], seed: int, epoch: int) -> NDArray[np.uint64]:
    return _mix(_start(seed, epoch) + places.astype(np.uint64) * _STEP)


def state_before(place: int, seed: int, epoch: int) -> int:
    """From this state, SplitMix64 gives the keys of `place` and of those after it."""
    return (int(_start(seed, epoch)[0]) + (place - 1) * int(_STEP)) % 2**64


def permutation(count: int, seed: int, epoch: int, first: int = 0) -> NDArray[np.intp]:
    """The numbers below `count`, sorted by the keys from `first` on."""
    return np.argsort(keys(np.arange(first, first + count), seed, epoch))


def scrambled(numbers: NDArray[np.intp]) -> NDArray[np.uint64]:
    """0 stays 0, and all others land far from each other."""
    return _mix(numbers.astype(np.uint64))


def _start(seed: int, epoch: int) -> NDArray[np.uint64]:
    return _mix(_mix(np.array([seed], np.uint64) - _STEP) ^ np.uint64(epoch))


def _mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser, in place. It is one to one, so distinct inputs never tie."""
    x ^= x >> np.uint64(30)
    x *= np.uint64(0xBF58476D1CE4E5B9)
    x ^= x >> np.uint64(27)
    x *= np.uint64(0x94D049BB133111EB)
    x ^= x >> np.uint64(31)
    return x


def step_keys(draw_keys: NDArray[np.uint64], seed: int, epoch: int) -> list[int]:
    """For each draw, what decides the random choices that are made outside the native workers."""
    return list(keys(draw_keys + np.uint64(SAMPLES), seed, epoch).tolist())
