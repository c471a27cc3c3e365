"""`hr.diagnose`: is a training loop waiting for its data?"""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from headrace._harness.dataloaders import is_dataloader
from headrace._harness.diagnosis.advice import Diagnosis, Workers, interpret
from headrace._harness.diagnosis.loops import time_loops

_Batch = TypeVar("_Batch")


def diagnose(
    batches: Iterable[_Batch],
    step: Callable[[_Batch], object],
    *,
    sync: Callable[[], object] | None = None,
    seconds: float = 2.0,
) -> Diagnosis:
    """Time the loop `for batch in batches: step(batch)`, the batches alone, and the step alone.

    `step` really runs, also again and again on the same few batches, so a model that it trains will change.
    Use a copy, or restore a checkpoint afterwards.

    Args:
        batches: Any iterable. A loader is started again when it ends; an iterator is used up in part.
            One with `state_dict` and `load_state_dict` is put back where it was.
        step: Takes one batch.
        sync: Waits for work that `step` only queued, such as `torch.cuda.synchronize`.
        seconds: How long to time each of the three, though none stops before 16 batches.

    **Method.** After a warm-up it times the loader alone, the real loop, and the step alone on cached
    batches. That order empties any prefetch queue before the loop is timed. Restarting the loader counts as
    waiting. With `sync`, time in which the accelerator is still busy does not. A loop of under 20 µs a batch
    is too fast to judge.

    If a PyTorch `DataLoader` costs a fifth of the time or more, a forked copy is profiled, and the advice
    says whether `hr.DataLoader` would help.
    """
    if not callable(step) or not (sync is None or callable(sync)):
        raise TypeError("step and sync must be functions; pass them without calling them")
    if inspect.iscoroutinefunction(step) or inspect.isgeneratorfunction(step):
        raise TypeError("calling step would not run it; pass a plain function that finishes one step")
    if inspect.isroutine(batches):
        raise TypeError(f"batches is a function; pass what it returns, as in {batches.__name__}()")
    if not 0 < seconds < float("inf"):
        raise ValueError(f"seconds must be a positive number, not {seconds!r}")
    with _keeping_position(batches):
        timings = time_loops(batches, step, sync, seconds, time.perf_counter)
    if not is_dataloader(batches):
        return interpret(timings, synced=sync is not None)
    from headrace._harness.diagnosis.native import native_advice  # Other loops do not pay for its imports.

    return interpret(timings, sync is not None, lambda: native_advice(batches), _workers_of(batches))


def _workers_of(loader: Any) -> Workers:
    if loader.num_workers == 0:
        return Workers.NONE_KNOWN
    return Workers.PERSISTENT if loader.persistent_workers else Workers.RESTARTED


@contextmanager
def _keeping_position(loader: Any) -> Iterator[None]:
    """Put a loader back where it was after the block, so that training goes on from there."""
    has_state = hasattr(loader, "state_dict") and hasattr(loader, "load_state_dict")
    state = loader.state_dict() if has_state else None
    try:
        yield
    finally:
        if has_state:
            loader.load_state_dict(state)
