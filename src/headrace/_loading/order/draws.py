"""A draw is one delivery of a sample: the sample's index, and the key of its random augmentation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Draws:
    """A sequence of draws, as two arrays."""

    index: Numbers
    """Each sample's place in the source."""
    key: NDArray[np.uint64]
    """With the seed and the epoch, it decides every random choice of the transform."""

    @classmethod
    def first(cls, index: Numbers) -> "Draws":
        """A sample's first draw in an epoch has its index as its key."""
        return cls(index, index.astype(np.uint64))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, part: slice | Numbers | list[int]) -> "Draws":
        return Draws(self.index[part], self.key[part])
