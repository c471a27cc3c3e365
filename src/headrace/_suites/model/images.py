"""The seeded images that every contender gets."""

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float32]
Shape = tuple[int, int, int]
"""Channels, height and width."""

DISTINCT = 5
"""A batch goes round this many images, so its reference costs no more. No block of images has this size."""

_PATCH_SIDES = (1, 4, 16, 64)


def batch_of(shape: Shape, size: int) -> Floats:
    """A contiguous NCHW batch. A smaller one is the start of a larger."""
    distinct = np.stack([_image(shape, seed) for seed in range(min(size, DISTINCT))])
    return distinct[np.arange(size) % DISTINCT]


def _image(shape: Shape, seed: int) -> Floats:
    """Noise at several scales, with about the mean and variance of a normalised photo.

    Plain noise would not do: its images look alike after pooling, so a mix-up of two would pass the check.
    """
    random, (channels, rows, columns) = np.random.default_rng(seed), shape
    image = np.zeros(shape, np.float32) + random.normal(0, 0.5, (channels, 1, 1)).astype(np.float32)
    for side in _PATCH_SIDES:
        patches = random.normal(
            0, random.uniform(0.1, 0.8), (channels, -(-rows // side), -(-columns // side))
        )
        image += patches[:, np.arange(rows)[:, None] // side, np.arange(columns) // side]
    return image
