"""How fast the staged files can be read, with no decoding: the ceiling that storage puts on the race."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.storage.cold import evict_all

_PASSES = 3
_MOST_BYTES = 256 << 20  # Of a pass. So few are sure to stay in the page cache.
_BLOCK = 1 << 20
COLD_THREADS = 16


def read_bandwidth(dataset: Dataset) -> float:
    """Bytes a second from the page cache, on one thread that opens and reads each file in turn."""
    files = dataset.listing()[0]
    _read(files, _MOST_BYTES)  # Fills the cache.
    rates = []
    for _ in range(_PASSES):
        start = time.perf_counter()
        rates.append(_read(files, _MOST_BYTES) / (time.perf_counter() - start))
    return median(rates)


def cold_read_bandwidth(dataset: Dataset) -> float:
    """Bytes a second from the disk, on enough threads to hide its latency."""
    files, rates = dataset.listing()[0], []
    shares = [files[thread::COLD_THREADS] for thread in range(COLD_THREADS)]
    with ThreadPoolExecutor(COLD_THREADS) as pool:
        for _ in range(_PASSES):
            evict_all(list(map(Path, files)))
            start = time.perf_counter()
            total = sum(pool.map(lambda share: _read(share, _MOST_BYTES // COLD_THREADS), shares))
            rates.append(total / (time.perf_counter() - start))
    return median(rates)


def _read(files: list[str], most_bytes: int) -> int:
    block, total = bytearray(_BLOCK), 0
    for name in files:
        with open(name, "rb", buffering=0) as file:  # noqa: PTH123 (making a Path would be timed too)
            while count := file.readinto(block):
                total += count
        if total >= most_bytes:
            break
    return total
