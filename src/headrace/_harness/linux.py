"""Every call that only Linux has. Standard library only, since workers use it too."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_CPUCLOCK_SCHED = 2
_SIMD = {
    "sse4_2",
    "avx",
    "avx2",
    "fma",
    "avx512f",
    "avx512bw",
    "avx512_vnni",
    "amx_tile",
    "asimd",
    "sve",
    "sve2",
}


def adopt_orphans() -> None:
    """Become the parent of every descendant whose own parent dies, whatever its session."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


@contextmanager
def pinned(cores: int | None) -> Iterator[None]:
    """Pin the calling thread for a moment: a process that it spawns is pinned from its first instruction."""
    before = os.sched_getaffinity(0)
    if cores is None or cores >= len(before):
        yield
        return
    # Whole cores before their hyperthreads, and the last before the first, which serves most interrupts.
    order = sorted(before, key=lambda cpu: (_is_second_thread(cpu), -cpu))
    os.sched_setaffinity(0, order[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def unshare_file_positions() -> None:
    """In a fork: reopen each file that is open only for reading, so that the parent keeps its place."""
    import fcntl

    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        with suppress(OSError):
            flags, link = fcntl.fcntl(descriptor, fcntl.F_GETFL), f"/proc/self/fd/{descriptor}"
            if flags & os.O_ACCMODE == os.O_RDONLY and os.path.isfile(link):  # noqa: PTH113
                position = os.lseek(descriptor, 0, os.SEEK_CUR)
                own = os.open(link, flags & ~os.O_NOFOLLOW)
                os.lseek(own, position, os.SEEK_SET)
                os.dup2(own, descriptor, inheritable=os.get_inheritable(descriptor))
                os.close(own)


def busy_cores(seconds: float) -> float:
    """How many of the usable cores are at work during the next `seconds`."""
    names = {f"cpu{core}" for core in os.sched_getaffinity(0)}

    def ticks() -> tuple[int, int]:
        rows = [row[1:9] for row in map(str.split, _read("/proc/stat").splitlines()) if row[0] in names]
        idle = sum(int(row[3]) + int(row[4]) for row in rows)
        return idle, sum(int(count) for row in rows for count in row)

    idle_before, all_before = ticks()
    time.sleep(seconds)
    idle, every = ticks()
    return len(names) * (1 - (idle - idle_before) / (every - all_before)) if every > all_before else 0.0


def thread_count() -> int:
    """This process's threads, native ones included."""
    return len(os.listdir("/proc/self/task"))  # noqa: PTH208


def all_pids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208


def parent_of(pid: int) -> int | None:
    """None if the process is gone."""
    fields = _stat(pid)
    return int(fields[1]) if fields else None


def command_of(pid: int) -> list[str]:
    """Empty if the process is gone."""
    return _read(f"/proc/{pid}/cmdline").split("\0")[:-1]


def open_files(pid: int) -> list[str]:
    """Their paths. Empty if the process is gone."""
    paths = []
    with suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):  # noqa: PTH208
            with suppress(OSError):
                paths.append(os.readlink(f"/proc/{pid}/fd/{descriptor}"))  # noqa: PTH115
    return paths


def cpu_seconds(pid: int) -> float:
    """Used by all the threads of a process, and by the children that it has waited for."""
    if not (fields := _stat(pid)):
        return 0.0
    user, system, children_user, children_system = (int(n) / os.sysconf("SC_CLK_TCK") for n in fields[11:15])
    own = user + system
    with suppress(OSError):
        own = time.clock_gettime(~pid << 3 | _CPUCLOCK_SCHED)  # clock_getcpuclockid: ns instead of ticks.
    return own + children_user + children_system


def memory(pid: int) -> tuple[int, int]:
    """A process's PSS in bytes, and how much more was resident at its fullest than now."""
    # In this order, memory that is freed between the two reads is missed rather than counted twice.
    status = _fields(f"/proc/{pid}/status")
    rollup = _fields(f"/proc/{pid}/smaps_rollup")
    pss, resident, fullest, before = (
        int(text.split()[0]) * 1024 if text else 0
        for text in (rollup.get("Pss"), rollup.get("Rss"), status.get("VmHWM"), status.get("VmRSS"))
    )
    return pss, max(0, fullest - max(resident, before)) if pss else 0


def processor() -> tuple[str | None, list[str]]:
    """The CPU's name, and the vector instruction sets that it has."""
    info = _fields("/proc/cpuinfo")
    name = info.get("model name")
    if not name and "CPU part" in info:
        name = f"Arm implementer {info.get('CPU implementer')} part {info['CPU part']}"
    return name, sorted(_SIMD.intersection((info.get("flags") or info.get("Features", "")).split()))


def governor() -> str | None:
    return _read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor").strip() or None


def gpus() -> list[str]:
    """The models of NVIDIA's, as their driver lists them."""
    folder = "/proc/driver/nvidia/gpus"
    with suppress(OSError):
        return sorted(_fields(f"{folder}/{bus}/information").get("Model", "?") for bus in os.listdir(folder))  # noqa: PTH208
    return []


def boot_id() -> str:
    return _read("/proc/sys/kernel/random/boot_id").strip()


def _is_second_thread(cpu: int) -> bool:
    siblings = _read(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return bool(siblings) and int(siblings.replace("-", ",").split(",")[0]) != cpu


def _prctl(option: int, value: int) -> None:
    import ctypes  # Only workers need it.

    arguments = (ctypes.c_ulong(number) for number in (value, 0, 0, 0))
    if ctypes.CDLL(None, use_errno=True).prctl(option, *arguments):
        raise OSError(ctypes.get_errno(), f"prctl({option}) failed")


def _stat(pid: int) -> list[str]:
    """The fields after the command's name, which may itself hold spaces and brackets."""
    return _read(f"/proc/{pid}/stat").rpartition(")")[2].split()


def _fields(path: str) -> dict[str, str]:
    pairs = (line.partition(":") for line in _read(path).splitlines())
    return {name.strip(): value.strip() for name, _, value in pairs}


def _read(path: str) -> str:
    """Empty if the file is gone, as a process's can be at any moment."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a third of pathlib's cost)
            return file.readall().decode(errors="replace")
    except OSError:
        return ""
