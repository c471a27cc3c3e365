"""What the machine lets this process use. These are the engines' only Linux-specific calls in Python."""

import os
from pathlib import Path

_CONTAINER_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def usable_memory() -> int:
    """The machine's memory in bytes, or its container's limit if that is lower."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_MEMORY_LIMITS:
        try:
            limits.append(int(Path(path).read_text()))
        except (OSError, ValueError):  # No such hierarchy, or "max".
            continue
    return min(limits)
