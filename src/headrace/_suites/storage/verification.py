"""Checking what was read against what the array must hold."""

from collections.abc import Iterable

import numpy as np

from headrace._suites.storage.boxes import Region
from headrace._suites.storage.content import Array


def wrong_elements(
    region: Region, found: Array, before: Array, writes: Iterable[Region], written: Array
) -> int:
    """How many elements of a region are not what they should be.

    Every write put `written` in its region. Writes in flight together may land in any order, so an element
    is right if any write that covers it gave it that value; one that none covers must be as it was `before`.
    """
    if found.shape != before.shape or found.dtype.name != before.dtype.name:
        return int(before.size)
    covered, right = np.zeros(found.shape, bool), np.zeros(found.shape, bool)
    seen = set()
    for write in writes:
        overlap = [(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(region, write, strict=True)]
        if all(low < high for low, high in overlap) and (corner := tuple(s.start for s in write)) not in seen:
            seen.add(corner)
            here, there = (
                tuple(
                    slice(low - s.start, high - s.start) for (low, high), s in zip(overlap, own, strict=True)
                )
                for own in (region, write)
            )
            covered[here] = True
            right[here] |= _same(found[here], written[there])
    return int(np.count_nonzero(~np.where(covered, right, _same(found, before))))


def _same(one: Array, other: Array) -> Array:
    same: Array = (one == other) | ((one != one) & (other != other))  # Real data has NaNs.
    return same
