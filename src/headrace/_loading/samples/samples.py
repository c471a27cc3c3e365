"""`Samples`: what `scan` finds, to be looked at, split and loaded."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._arguments import whole_number
from headrace._loading.random_keys import SPLITS, permutation
from headrace._loading.samples.catalog import Catalog
from headrace._loading.samples.columns import Rows
from headrace._loading.samples.summary import summary


class Samples:
    """A data set's samples: where each image is, its key, its label and any other columns.

    `hr.scan` makes one, and every loader of images or videos takes it as its source. Indexing by integers, a
    slice or a mask gives the chosen samples. It can be pickled, without its `storage_options`.
    """

    def __init__(self, catalog: Catalog, rows: Rows, storage_options: Mapping[str, Any] | None) -> None:
        self._catalog, self._rows, self._storage_options = catalog, rows, storage_options

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def keys(self) -> list[str]:
        """What the field "key" gives for each sample."""
        return self._catalog.images.keys(self._rows)

    @cached_property
    def labels(self) -> NDArray[Any] | None:
        """A read-only array with an entry for each sample, or None if the source has no labels."""
        if question := self._catalog.labels.question:
            raise ValueError(question)
        if (values := self._catalog.labels.values) is None:
            return None
        chosen: NDArray[Any] = values.take(self._rows, axis=0)
        chosen.flags.writeable = False  # A change would not reach the loader.
        return chosen

    @property
    def classes(self) -> list[str]:
        """The classes' names, if they have any. A label is an index into this list."""
        return list(self._catalog.labels.classes)

    def split(self, share: float | Sequence[float], seed: int = 0) -> tuple["Samples", ...]:
        """Random parts, each in the source's order. Where labels are classes, each class is split alike.

        Args:
            share: The first part's share, as in 0.8, or those of all parts, as in `(0.8, 0.1, 0.1)`.
            seed: Decides which samples go where.
        """
        ends = np.rint(np.cumsum(_shares(share)) * len(self)).astype(np.intp)
        order = permutation(len(self), whole_number("seed", seed, 0, 2**64 - 1), 0, SPLITS)
        if (classes := self._catalog.labels.class_numbers(self._rows[order])) is not None:
            order = order[np.argsort(_places_within_classes(classes), kind="stable")]
        parts = np.split(order, ends[:-1])
        if not all(map(len, parts)):
            raise ValueError(f"a share of {share} leaves a part of these {len(self):,} samples empty")
        return tuple(self[np.sort(part)] for part in parts)

    def __getitem__(self, index: Any) -> "Samples":
        if not isinstance(index, slice):
            index = np.asarray(index)
            if index.ndim > 1 or (index.size and index.dtype.kind not in "iub"):
                raise TypeError("Samples are indexed by integers, a slice or a mask")
            index = np.atleast_1d(index if index.size else index.astype(np.intp))
        return Samples(self._catalog, self._rows[index], self._storage_options)

    def __repr__(self) -> str:
        return summary(self._catalog, self._rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Samples, (self._catalog, self._rows, None)


def _shares(share: Any) -> list[float]:
    shares: Any = [share, 1 - share] if isinstance(share, Real) else share
    try:
        if len(shares) > 1 and min(shares) > 0 and abs(sum(shares) - 1) < 1e-6:
            return list(shares)
    except TypeError:
        pass
    raise ValueError(f"share must lie between 0 and 1, or be several that add up to 1, not {share!r}")


def _places_within_classes(classes: Rows) -> NDArray[np.float64]:
    """How far into its class each sample is, from 0 to 1. Sorted by that, all classes advance together."""
    by_class, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    ranks = np.empty(len(classes))
    ranks[by_class] = np.arange(len(classes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return (ranks + 0.5) / sizes[classes]
