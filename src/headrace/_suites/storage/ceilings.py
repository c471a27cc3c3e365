"""What this machine does with no library in the way, in bytes a second on one thread."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from headrace._suites import files

_REPEATS = 5


def for_store(folder: Path | None, read_only: bool, size: int, cold: bool) -> tuple[str, float]:
    """The name and the speed of the plain operation that reading a store is set against."""
    if folder is None:
        source, target = np.ones(size, np.uint8), np.ones(size, np.uint8)
        return "memory_copy_speed", size / _shortest(lambda: np.copyto(target, source), lambda: None)
    name = f"{'cold' if cold else 'warm'}_file_read_speed"
    if read_only:  # Nothing is put in another's folder, so its own files serve.
        paths = []
        for path in files.files_in(folder):
            paths.append(path)
            if (size := size - path.stat().st_size) <= 0:
                break
        return name, _reading(paths, cold)
    path = folder / "ceiling.bin"
    try:
        path.write_bytes(np.random.default_rng(0).bytes(size))
        files.flush([path])
        return name, _reading([path], cold)
    finally:
        path.unlink(missing_ok=True)


def _reading(paths: list[Path], cold: bool) -> float:
    def each(action: Callable[[Path], None]) -> None:
        for path in paths:
            action(path)

    seconds = _shortest(lambda: each(files.read_through), lambda: each(files.evict) if cold else None)
    return sum(path.stat().st_size for path in paths) / seconds


def _shortest(work: Callable[[], None], before: Callable[[], None]) -> float:
    times = []
    for _ in range(_REPEATS):
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
