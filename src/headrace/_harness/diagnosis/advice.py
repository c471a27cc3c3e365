"""What the times of a loop and of its halves mean, and what to do about them."""

import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from headrace._display import Displayed
from headrace._harness.diagnosis.loops import Loops

_NEGLIGIBLE = 0.05  # Of the loop's time.
_WORTH_A_CHANGE = 0.2  # Likewise: what must be lost before another loader is advised.
_TICK = 1e-9  # Keeps a step that takes no time from dividing by zero.
_TOO_FAST = 20e-6  # Seconds a batch, of which reading the clock and calling the step are a good part.


class Workers(Enum):
    """What the loader has already, and so needs no advice to get."""

    NONE_KNOWN = auto()
    RESTARTED = auto()
    PERSISTENT = auto()


@dataclass(frozen=True, repr=False)
class Diagnosis(Displayed):
    """What `diagnose` found. Times are seconds per batch.

    Attributes:
        input_wait: The share of the loop's time in which the step could not run for want of a batch.
        headroom: The speed-up that a perfect loader would give. It can be more than the wait explains,
            since a loader also takes cores and the GIL from the step.
        advice: What to do, in a few sentences.
        loop_seconds: The real loop.
        loader_seconds: The batches alone, or None if an iterator ended first.
        step_seconds: The step alone, on cached batches.
        steps: How often the step was called in all.
    """

    input_wait: float
    headroom: float
    advice: str
    loop_seconds: float
    loader_seconds: float | None
    step_seconds: float
    steps: int

    @property
    def _summary(self) -> str:
        return (
            f"Waiting for data {self.input_wait:.0%} of the time. "
            f"A perfect loader would give {self.headroom:.2f}×."
        )

    @property
    def _times(self) -> dict[str, float]:
        times = {
            "real loop": self.loop_seconds,
            "loader alone": self.loader_seconds,
            "step alone": self.step_seconds,
        }
        return {name: time for name, time in times.items() if time is not None}

    @property
    def _warning(self) -> str:
        return f"The step really ran, {self.steps:,} times: a model that it trains has changed."

    def __repr__(self) -> str:
        lines = [
            self._summary,
            "",
            *(
                f"  {name:<13}{time * 1000:10,.{2 if self.loop_seconds >= 1e-3 else 4}f} ms a batch"
                for name, time in self._times.items()
            ),
            "",
            *textwrap.wrap(self.advice, 88),
            "",
            self._warning,
        ]
        return "\n".join(lines)


def interpret(
    loops: Loops,
    synced: bool,
    native_advice: Callable[[], str | None] | None = None,
    workers: Workers = Workers.NONE_KNOWN,
) -> Diagnosis:
    """Work out the wait, the headroom and the advice from the three timings.

    `native_advice` is given for a PyTorch DataLoader, and is asked only if a faster one would help.
    """
    loop, step = max(loops.real.total, _TICK), max(loops.step, _TICK)
    if loop < _TOO_FAST:
        advice = (
            f"A batch takes {loop * 1e6:.1f} µs in all, too little to tell loading from Python's own loop. "
            "If the step only queues its work, pass sync."
        )
        return Diagnosis(0.0, 1.0, advice, loop, loops.loader, step, loops.steps)
    wait = loops.real.wait / loop
    if synced:  # The accelerator works on while Python waits, so only time past the step's own is lost.
        wait = min(wait, max(1 - step / loop, 0.0))
    tuner = "hr.tune(loader)" if native_advice else "`headrace tune`"
    sentences = list(_remedies(loops, loop, step, wait, tuner, workers))
    # What is lost while an epoch is under way: in waiting, or to the loader's use of cores.
    lost = 1 - (step + loops.real.restart) / loop
    if native_advice and lost >= _WORTH_A_CHANGE and (native := native_advice()):
        sentences.append(native)
    advice = " ".join([*sentences, *_doubts(loops, synced)])
    return Diagnosis(wait, max(loop / step, 1.0), advice, loop, loops.loader, step, loops.steps)


def _remedies(
    loops: Loops, loop: float, step: float, wait: float, tuner: str, workers: Workers
) -> Iterator[str]:
    loader, restarts = loops.loader, min(loops.real.restart / loop, wait)
    contention = 1 - wait - step / loop
    if wait < _NEGLIGIBLE:
        if loader and 1.1 < step / loader < 100:
            yield f"The loader keeps up, and could feed a step {step / loader:.1f}× as fast."
        else:
            yield "The loader keeps up."
        if contention < 2 * _NEGLIGIBLE:
            yield "To go faster, work on the step."
    elif restarts > wait / 2:
        yield f"Starting each epoch takes {restarts:.0%} of the time."
        if workers is Workers.PERSISTENT:
            yield "Make the epochs longer."
        else:
            yield "Keep the workers alive, as DataLoader's persistent_workers=True does,"
            yield "or make the epochs longer."
    elif loader is not None:
        if (gain := min(loop, loader + step) / max(loader, step)) > 1 + _NEGLIGIBLE:
            take_turns = loop > (1 - 2 * _NEGLIGIBLE) * (loader + step)
            if take_turns and workers is not Workers.NONE_KNOWN:
                yield "Loading and the step take turns despite the workers."
                yield f"More cores could give {gain:.2f}×."
            elif take_turns:
                yield f"Loading and the step take turns. Loading in the background would give {gain:.2f}×:"
                yield "set DataLoader's num_workers, or end a tf.data pipeline with prefetch."
            else:
                yield f"Loading and the step only partly overlap. More prefetching could give {gain:.2f}×."
        if loader > (1 + _NEGLIGIBLE) * step:
            yield f"The loader is the slower half, and must be {loader / step:.1f}× as fast to keep up."
            yield f"Give it more workers or less work; {tuner} finds the settings."
    else:
        yield "The step waits for batches: load them in the background, or with more workers."
    if contention >= 2 * _NEGLIGIBLE:
        yield (
            f"Beside the loader the step takes {contention * loop / step:.0%} longer than alone: "
            "they compete for cores or the GIL. Try fewer workers, or a loader that needs less CPU."
        )


def _doubts(loops: Loops, synced: bool) -> Iterator[str]:
    if loops.loader is None:
        yield (
            f"The iterator ended after {loops.batches} timed batches, so the loader was not timed alone. "
            "Pass the loader itself, or a smaller `seconds`."
        )
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if not synced and cuda and cuda.is_initialized():
        yield "CUDA may still be working when the step returns: pass sync=torch.cuda.synchronize."
