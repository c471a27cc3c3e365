"""Memory and CPU of a worker's whole process tree, read from outside it.

Memory is sampled at most every 50 ms. The kernel's high-water mark catches a shorter spike in one process.
"""

import time
from dataclasses import dataclass

from headrace._harness import linux

_SHARE_OF_A_CORE = 0.004
_SHORTEST_INTERVAL = 0.05


@dataclass(frozen=True)
class Window:
    """The wall time and the CPU time during which one measurement took its samples."""

    seconds: float
    cpu_seconds: float


class Monitor:
    """Watches a supervisor's descendants. It has no thread: its owner calls `sample` when it is `due`."""

    def __init__(self, supervisor: int) -> None:
        self.windows: list[Window] = []
        self.peak_memory: int | None = None
        """The highest PSS up to the end of the last window."""
        self.due = time.monotonic() + _SHORTEST_INTERVAL
        self._supervisor = supervisor
        self._inside = {supervisor}
        self._outside = {0}
        self._peak = 0
        self._opened = (0.0, 0.0)

    def sample(self) -> None:
        """Read the memory, and put off the next reading for as long as this one's cost requires."""
        began = time.thread_time()
        readings = [linux.memory(pid) for pid in self._tree() if pid != self._supervisor]
        # A process's own high-water mark catches a spike between samples. Spikes of different processes
        # need not coincide, so those are not added up.
        spike = max((pss + released for pss, released in readings), default=0)
        self._peak = max(self._peak, sum(pss for pss, _ in readings), spike)
        cost = time.thread_time() - began
        self.due = time.monotonic() + max(_SHORTEST_INTERVAL, cost / _SHARE_OF_A_CORE)

    def forget_memory(self) -> None:
        """Reset the peak as a trial's own process begins, since the last trial's may have been counted."""
        self._peak = 0

    def open_window(self) -> None:
        self._opened = self._clocks()

    def close_window(self) -> None:
        (now, cpu), (then, cpu_then) = self._clocks(), self._opened
        self.windows.append(Window(now - then, max(0.0, cpu - cpu_then)))
        self.sample()
        self.peak_memory = self._peak

    def _clocks(self) -> tuple[float, float]:
        # A child that has exited is in its parent's count, and an orphan in the supervisor's.
        cpu = sum(linux.cpu_seconds(pid) for pid in self._tree())
        return time.monotonic(), cpu

    def _tree(self) -> set[int]:
        """The ids of the supervisor's tree. None leaves it or joins it alive, so only new ids need a look."""
        alive = linux.all_pids()
        self._inside &= alive
        self._outside &= alive | {0}
        new = {pid: linux.parent_of(pid) for pid in alive - self._inside - self._outside}
        for side in (self._inside, self._outside):
            while children := [pid for pid, parent in new.items() if parent in side and pid not in side]:
                side.update(children)
        return self._inside
