"""A draw is one delivery of a sample: the sample's index, and the key of its random augmentation."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from headrace._loading.random_keys import scrambled

Numbers = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Draws:
    """A sequence of draws, as two arrays."""

    index: Numbers
    """Each sample's place in the source."""
    key: NDArray[np.uint64]
    """With the seed and the epoch, it decides every random choice of the transform."""
    ends: Numbers | None = None
    """Where each batch ends, if the order decides that."""

    @classmethod
    def first(cls, index: Numbers) -> "Draws":
        """A sample's first draw in an epoch has its index as its key."""
        return cls(index, index.astype(np.uint64))

    def batches(self, size: int) -> Iterator["Draws"]:
        ends = range(size, len(self) + size, size) if self.ends is None else self.ends.tolist()
        return (self[first:end] for first, end in pairwise([0, *ends]))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, part: slice | Numbers | list[int]) -> "Draws":
        return Draws(self.index[part], self.key[part])


class DrawCounter:
    """Counts the draws of one epoch, so that a sample which comes again gets another key."""

    def __init__(self, samples: int) -> None:
        self._times = np.zeros(samples, np.intp)

    def draws(self, index: Numbers) -> Draws:
        """The epoch's next draws."""
        by_sample = np.argsort(index * len(index) + np.arange(len(index)))
        samples = index[by_sample]
        before = np.empty_like(index)
        before[by_sample] = self._times[samples] + np.arange(len(index)) - samples.searchsorted(samples)
        np.add.at(self._times, samples, 1)
        return Draws(index, index.astype(np.uint64) + scrambled(before))
