"""Keeps the state of Python's heap from favouring one side of `ab`.

Collecting tests leaves gaps in the heap, and a test that allocates is slower or faster by several percent
with the gaps that its objects fall into. They are the same in every process of one side, and differ between
the sides with as little as a folder's name. So the parent fills them, and each trial starts somewhere else.
"""

import random
import sys
from collections.abc import Callable
from functools import partial

_ALIGNMENT = 16  # Python's allocator keeps objects of each multiple of this size apart, up to 512 bytes.
_MAKERS: list[Callable[[], object]] = [object, random.Random(0).random]
_MAKERS += [partial(bytes, length) for length in range(1, 480, _ALIGNMENT)]

_RUN_BYTES = 1 << 16  # So many objects lie side by side only in memory that was never used.
_MOST_RUNS = 256  # Another allocator may never lay them so.


def fill_gaps() -> list[list[object]]:
    """Objects that occupy the heap's gaps for as long as they are kept."""
    runs = []
    for make in _MAKERS:
        for _ in range(_MOST_RUNS):
            runs.append(run := _objects(make, _RUN_BYTES))
            if max(map(id, run)) - min(map(id, run)) < 1.25 * _RUN_BYTES:
                break
    return runs


def random_ballast() -> list[list[object]]:
    """Objects that move where the next ones will lie, by another amount each time."""
    chance = random.Random()
    return [_objects(make, chance.randrange(_RUN_BYTES // 2)) for make in _MAKERS]


def _objects(make: Callable[[], object], total_bytes: int) -> list[object]:
    size = -(-sys.getsizeof(make()) // _ALIGNMENT) * _ALIGNMENT
    return [make() for _ in range(total_bytes // size)]
