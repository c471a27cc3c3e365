"""Refusing, beforehand, a run that would not fit in memory or on the disk."""

import math
import shutil
from collections import Counter
from pathlib import Path

from headrace._machine import usable_memory
from headrace._suites import files
from headrace._suites.storage.config import StorageConfig

_USABLE = 0.9
_BLOCK = 4096


def store_bytes(config: StorageConfig) -> int:
    """At most, since nothing is known of compression. Without reads, only what is written is stored."""
    layout = config.layout
    size = layout.padded_bytes
    if "read" not in config.phases and (count := config.count("write")):
        size = min(
            size, math.ceil(count * config.repeat_writes * config.box_bytes * config.amplification("write"))
        )
    in_files = config.store == "disk" and config.store_format != "hdf5"
    smallest = math.prod(layout.write_unit) * layout.itemsize
    return math.ceil(size * max(1, _BLOCK / smallest)) if in_files else size


def check_memory(config: StorageConfig) -> None:
    touched = min(
        config.box_bytes * max(map(config.amplification, config.phases)), config.layout.padded_bytes
    )
    pool = (config.context_spec or {}).get("cache_pool")
    cache = config.cache_size or (pool.get("total_bytes_limit", 0) if isinstance(pool, dict) else 0)
    parts = {
        "put the store on disk, or shrink it": store_bytes(config) * (config.store == "memory"),
        # Each operation holds its box and its chunks, and the checks keep a few boxes.
        "shrink the box or --in-flight": config.in_flight * (config.box_bytes + touched)
        + 4 * config.box_bytes,
        "shrink the cache": min(int(cache), config.layout.padded_bytes),
    }
    if sum(parts.values()) > usable_memory() * _USABLE:
        raise ValueError(
            f"the run needs about {size_text(sum(parts.values()))} of memory, and this machine has "
            f"{size_text(usable_memory())}; {max(parts, key=parts.__getitem__)}"
        )


def check_disks(needs: list[tuple[Path, int]]) -> None:
    """`needs` has a folder, which may not exist yet, and the bytes that will be added to it."""
    totals, places = Counter[int](), dict[int, Path]()
    for folder, size in needs:
        place = files.nearest_existing(folder)
        places.setdefault(device := place.stat().st_dev, place)
        totals[device] += size
    for device, place in places.items():
        free = shutil.disk_usage(place).free
        if files.is_in_memory(place):
            free = min(free, usable_memory())
        if totals[device] > free * _USABLE:
            raise ValueError(
                f"the stores need up to {size_text(totals[device])} on the disk of {place}, which has "
                f"{size_text(free)} free; shrink the array, race fewer layouts, or choose another disk"
            )


def size_text(size: float) -> str:
    for factor, unit in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if size >= factor:
            return f"{size / factor:,.{2 if size < 10 * factor else 1 if size < 100 * factor else 0}f} {unit}"
    return f"{size:.0f} B"
