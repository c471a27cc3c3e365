"""Keeps the state of the heap from favouring one side of `ab`.

Running pytest leaves gaps in the heap, and a test that allocates is up to a tenth slower or faster with the
gaps that its objects fall into. They are the same in every process of one side, and differ between the sides
with as little as a folder's name. So they are filled, and each trial gets random ones in their place.

Each function returns objects that occupy the heap for as long as they are kept.
"""

import random
import sys
from collections.abc import Callable
from functools import partial

_ALIGNMENT = 16  # Python keeps objects of each multiple of this size apart, up to 512 bytes.
_SMALL_OBJECTS: list[Callable[[], object]] = [object, random.Random(0).random]
_SMALL_OBJECTS += [partial(bytes, length) for length in range(1, 480, _ALIGNMENT)]
_BLOCK_LENGTHS = range(480, 4096)  # Of bytes objects that Python leaves to malloc.
_RANDOM_BLOCKS = 32

_RUN_BYTES = 1 << 16  # Objects of this total size lie side by side only once the smaller gaps are full.
_MOST_RUNS = 256  # Another allocator may never lay them so.


def fill_small_gaps() -> object:
    return [_fill_gaps(make) for make in _SMALL_OBJECTS]


def shift_small_objects() -> object:
    """Moves where the next ones will lie, by a random amount."""
    chance = random.Random()
    return [_objects(make, chance.randrange(_RUN_BYTES // 2)) for make in _SMALL_OBJECTS]


def shuffle_large_gaps() -> object:
    """Replaces malloc's gaps with random ones."""
    lengths = random.Random().choices(_BLOCK_LENGTHS, k=_RANDOM_BLOCKS)
    fillers = _fill_gaps(partial(bytes, _BLOCK_LENGTHS[0]))
    return fillers, [bytes(length) for length in lengths][::2]


def _fill_gaps(make: Callable[[], object]) -> object:
    runs = []
    for _ in range(_MOST_RUNS):
        runs.append(run := _objects(make, _RUN_BYTES))
        if max(map(id, run)) - min(map(id, run)) < 1.1 * _RUN_BYTES:
            break
    return runs


def _objects(make: Callable[[], object], total_bytes: int) -> list[object]:
    size = -(-sys.getsizeof(make()) // _ALIGNMENT) * _ALIGNMENT
    return [make() for _ in range(total_bytes // size)]
