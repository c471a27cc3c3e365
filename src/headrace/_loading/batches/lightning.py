"""What Lightning's Trainer needs of a loader so that each epoch, resumed or not, gets its own batches."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from headrace._loading.order.progress import Progress


@dataclass(frozen=True)
class EpochSampler:
    """`loader.sampler`: trainers tell the epoch to a loader's sampler, and not to the loader."""

    _set_epoch: Callable[[int], None]
    _progress: Progress

    def set_epoch(self, epoch: int) -> None:
        loop = _resuming_fit_loop()
        if loop is None:
            self._set_epoch(epoch)
            return
        # `estimated_stepping_batches` sets the loaders up before the checkpoint is read, and Lightning then
        # never hands them their states.
        loop._load_combined_loader_states()
        _leave_ended_epoch(loop)
        restored, fetcher = self._progress.restored, loop._data_fetcher
        reads_ahead = bool(getattr(fetcher, "batches", None))  # As it does for a loader with no `len()`.
        if restored and restored.batch and reads_ahead:
            self._progress.restore(replace(restored, batch=restored.batch - 1), is_epochs_end=False)
        # Beside a longer loader this one is cycled, and so may be past the trainer's epoch.
        self._set_epoch(max(epoch, restored.epoch) if restored else epoch)
        if reads_ahead:  # Drops the batch that it took before the epoch was known.
            iter(fetcher)


def _leave_ended_epoch(loop: Any) -> None:
    """Keeps Lightning's count of epochs right after a checkpoint from an epoch's end."""
    epochs = loop.epoch_progress
    if epochs.current.processed > epochs.current.completed:
        # Under `max_steps` it would go back into that epoch, and then skip the next one.
        epochs.increment_completed()
        loop.epoch_loop.reset_restart_stage()
        loop.epoch_loop.restarting = False
    if epochs.current.processed == epochs.current.ready:
        # Or it would not count the new epoch as begun, and would replay it after the next checkpoint.
        loop.reset_restart_stage()


def _resuming_fit_loop() -> Any:
    """The caller, if it is Lightning's loop at the first epoch after a checkpoint. It has no public hook."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "on_advance_start":
            loop: Any = frame.f_locals.get("self")
            is_fit_loop = hasattr(loop, "_load_combined_loader_states")
            return loop if is_fit_loop and getattr(loop, "is_resuming", loop.restarting) else None
        frame = frame.f_back
    return None
