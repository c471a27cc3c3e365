"""How much of a DataLoader's time goes on images, by sampling its stack in a forked process."""

import signal
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from types import FrameType
from typing import Any

from headrace._harness.api.benchmark import benchmark
from headrace._harness.api.state import State
from headrace._harness.dataloaders import check_restartable, reconfigured
from headrace._harness.executor import TrialSpec
from headrace._harness.local import LocalExecutor
from headrace._harness.process import Launch, WorkerOptions
from headrace._harness.target import Target

_SECONDS, _TICK, _PATIENCE = 0.3, 0.001, 10.0
_HELPERS = {"torch", "numpy", *sys.stdlib_module_names}  # Their time belongs to whoever called them.
_OURS = (
    "headrace._loading.transforms.",
    "headrace._loading.datasets.files",
    "headrace._loading.datasets.decoding",
)
_THEIRS = (
    "PIL.",
    "torchvision.transforms.",
    "torchvision.io.",
    "timm.data.transforms",
    "timm.data.auto_augment",
)
_DECODERS = ("PIL.ImageFile", "torchvision.io.", "headrace._loading.datasets.decoding")


@dataclass(frozen=True)
class PixelTime:
    """Shares of the time that loading takes."""

    theirs: float = 0.0
    """In Pillow and in the transforms of torchvision and timm."""
    ours: float = 0.0
    """In `hr.open_image` and in our steps."""
    decoding: float = 0.0
    """The part of those two that decodes files."""


def pixel_time(loader: Any) -> PixelTime:
    """Profile the loader without workers. All shares are zero if it cannot run that way.

    It runs in a fork, because a Dataset that opens its files at first use must not do so before its workers
    start.
    """

    @benchmark
    def sampled(state: State) -> None:
        sampler = _Sampler()
        with reconfigured(loader, num_workers=0, prefetch_factor=None):
            state.one_pass(sampler.watch(loader))
        for name, seconds in sampler.seconds.items():
            state.metric(name, seconds / sampler.total)

    try:
        check_restartable(loader)
    except ValueError:
        return PixelTime()
    spec = TrialSpec(0, Target("DataLoader", ""), {}, {}, Launch())
    [(_, trial)] = LocalExecutor(WorkerOptions(_PATIENCE, inherited=sampled)).run([spec], lambda _: None)
    return PixelTime(**{name: metric.value for name, metric in trial.metrics.items()})


class _Sampler:
    """Samples the stack on a timer.

    Signals are handled only after a native call, so each sample weighs the time since the last.
    """

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.total = 0.0
        self._last = 0.0

    def watch(self, loader: Any) -> Iterator[object]:
        signal.signal(signal.SIGALRM, self._sample)
        signal.siginterrupt(signal.SIGALRM, False)
        batches = iter(loader)
        yield next(batches)  # Its time goes on imports too.
        began = self._last = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
        try:
            for batch in chain(batches, loader):
                yield batch
                if time.perf_counter() - began > _SECONDS:
                    break
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _sample(self, _: int, frame: FrameType | None) -> None:
        now = time.perf_counter()
        seconds, self._last = now - self._last, now
        self.total += seconds
        modules = []
        while frame:
            if (module := frame.f_globals.get("__name__", "")).partition(".")[0] not in _HELPERS:
                modules.append(module)
            frame = frame.f_back
        if modules and modules[0].startswith(_THEIRS + _OURS):
            self.seconds["ours" if any(each.startswith(_OURS) for each in modules) else "theirs"] += seconds
            if any(each.startswith(_DECODERS) for each in modules):
                self.seconds["decoding"] += seconds
