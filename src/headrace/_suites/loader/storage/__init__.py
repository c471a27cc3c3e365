"""The storage that a trial reads from: a warm or a cold page cache, with or without a simulated latency."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import headrace as hr
from headrace._suites.files import read_through

if TYPE_CHECKING:
    from headrace._suites.loader.storage.cold import ColdCache
    from headrace._suites.loader.storage.latency import Latency


@dataclass(frozen=True)
class Storage:
    """What a workload asks for. The default is a warm cache, and costs a trial nothing."""

    files: tuple[Path, ...] = ()
    """Those that the contender reads."""
    cold: bool = False
    latency_ms: float | None = None
    rewarm: bool = False
    """Whether another trial of the run may have left the files cold."""

    @contextmanager
    def applied(self, scratch: Path) -> Iterator["AppliedStorage"]:
        """Holds from the contender's construction to the end of its timed epochs."""
        with ExitStack() as stack:
            cold = latency = None
            start = time.monotonic()
            if self.cold:
                from headrace._suites.loader.storage.cold import ColdCache  # A warm trial needs no ctypes.

                cold = ColdCache(self.files)
            elif self.rewarm:
                for file in self.files:
                    read_through(file)
            if self.latency_ms:
                from headrace._suites.loader.storage.latency import simulated_latency

                latency = stack.enter_context(simulated_latency(self.files, self.latency_ms, scratch))
            yield AppliedStorage(cold, latency, time.monotonic() - start)


WARM = Storage()


@dataclass
class AppliedStorage:
    cold: "ColdCache | None"
    latency: "Latency | None"
    seconds: float
    """Spent on it so far, which is no part of the contender's start."""

    def before_epoch(self) -> None:
        if self.cold:
            start = time.monotonic()
            with self.latency.exempt() if self.latency else nullcontext():
                self.cold.before_epoch()
            self.seconds += time.monotonic() - start

    def check(self, state: hr.State, images: int) -> None:
        """After the last epoch: a contender that escaped either condition is not ranked."""
        if self.latency:
            self.latency.check(state, images)
        if self.cold:
            with self.latency.exempt() if self.latency else nullcontext():
                self.cold.check(state)
