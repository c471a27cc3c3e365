"""How fast the staged files can be read, with no decoding: the ceiling that storage puts on the race."""

import time
from statistics import median

from headrace._suites.loader.data.dataset import Dataset

_PASSES = 3
_MOST_BYTES = 256 << 20  # Of a pass. So few are sure to stay in the page cache.
_BLOCK = 1 << 20


def read_bandwidth(dataset: Dataset) -> float:
    """Bytes a second from the page cache, on one thread that opens and reads each file in turn."""
    files = dataset.listing()[0]
    _one_pass(files)  # Fills the cache.
    return median(_one_pass(files) for _ in range(_PASSES))


def _one_pass(files: list[str]) -> float:
    block, total, start = bytearray(_BLOCK), 0, time.perf_counter()
    for name in files:
        with open(name, "rb", buffering=0) as file:  # noqa: PTH123 (making a Path would be timed too)
            while count := file.readinto(block):
                total += count
        if total >= _MOST_BYTES:
            break
    return total / (time.perf_counter() - start)
