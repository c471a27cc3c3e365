"""What the machine lets this process use. These are the engines' only Linux-specific calls in Python.

A container's limits are those of control groups. A limit on any ancestor of the process's own group holds
too, so each is the lowest on the way up. Versions 1 and 2 are both read, since a system may mix them.
"""

import math
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
_FORKED_WITHOUT_EXEC = 0x40  # Among the flags that the kernel keeps for a process.
_MEMORY_LIMIT_FILES = ("memory.max", "memory.high", "memory.limit_in_bytes")


def usable_cores() -> int:
    """The cores that the process may run on, or its container's CPU quota, rounded up, if that is lower."""
    return min((len(os.sched_getaffinity(0)), *_cpu_quotas(_PROCESS)))


def is_fork() -> bool:
    """Whether this process is a copy of its parent, and has started no program of its own."""
    fields = _read(_PROCESS / "stat").rpartition(")")[2].split()  # Those after the program's name.
    return not fields or bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)


def usable_memory() -> int:
    """The machine's memory in bytes, or its container's limit if that is lower."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _control_groups(_PROCESS, "memory"):
        values = [_read(group / name).strip() for name in _MEMORY_LIMIT_FILES]
        # Version 1 also tells the limit of the ancestors that a container cannot see.
        values += re.findall(r"^hierarchical_memory_limit (\d+)$", _read(group / "memory.stat"), re.MULTILINE)
        limits += [int(value) for value in values if value.isdecimal()]  # "max" is no limit.
    return min(limits)


@cache  # Reading them takes longer than a small convolution, which asks on every call.
def _cpu_quotas(process: Path) -> tuple[int, ...]:
    """In whole cores, for each of the process's groups that has one."""
    quotas = []
    for group in _control_groups(process, "cpu"):
        version_1 = f"{_read(group / 'cpu.cfs_quota_us')} {_read(group / 'cpu.cfs_period_us')}"
        for text in (_read(group / "cpu.max"), version_1):
            if found := re.fullmatch(r"([1-9]\d*)\s+([1-9]\d*)\s*", text):  # "max" and -1 are no quota.
                quotas.append(math.ceil(int(found[1]) / int(found[2])))
    return tuple(quotas)


def _control_groups(process: Path, controller: str) -> Iterator[Path]:
    """The folders of the process's own group and of every ancestor that is mounted."""
    own_groups = {}
    for controllers, path in re.findall(r"^\d+:([^:\n]*):(.*)$", _read(process / "cgroup"), re.MULTILINE):
        if not controllers:
            own_groups["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            own_groups["cgroup"] = PurePosixPath(path)
    for kind, options, root, mount_point in _mounts(process):
        if kind in own_groups and (kind == "cgroup2" or controller in options):
            own = own_groups[kind]
            if own.is_relative_to(root) and ".." not in own.parts:
                below = own.relative_to(root)
                yield from (mount_point / group for group in (below, *below.parents))
            elif root.name == "..":  # Mounted outside the process's namespace, which hides the names between.
                yield mount_point


def _mounts(process: Path) -> Iterator[tuple[str, list[str], PurePosixPath, Path]]:
    """For each mount: its file system's type and options, the folder of it that shows, and where."""
    pattern = r"^\S+ \S+ \S+ (\S+) (\S+) .* - (\S+) \S* (\S+)$"
    for root, mount_point, kind, options in re.findall(pattern, _read(process / "mountinfo"), re.MULTILINE):
        yield kind, options.split(","), PurePosixPath(_unescaped(root)), Path(_unescaped(mount_point))


def _unescaped(path: str) -> str:
    """The table of mounts writes spaces and backslashes in octal."""
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), path)


def _read(path: Path) -> str:
    """Empty if the file is absent or forbidden, as most of them are on any one system."""
    try:
        return os.fsdecode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return ""
