"""Giving a PyTorch DataLoader other settings inside a forked trial, without importing PyTorch first."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_inherited: list[object] = []


def is_dataloader(thing: object) -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and isinstance(thing, data.DataLoader)


def is_iterable_style(loader: Any) -> bool:
    return isinstance(loader.dataset, sys.modules["torch.utils.data"].IterableDataset)


def check_restartable(loader: Any) -> None:
    """Refuse a subclass that feeds every epoch from one iterator: a fork would take its workers' batches."""
    running = sys.modules["torch.utils.data.dataloader"]._BaseDataLoaderIter
    if any(isinstance(value, running) for name, value in vars(loader).items() if name != "_iterator"):
        raise ValueError(
            f"a {type(loader).__name__} keeps the workers that it was made with; "
            "pass a plain DataLoader of the same Dataset, with persistent_workers=True"
        )


@contextmanager
def reconfigured(loader: Any, num_workers: int, prefetch_factor: int | None) -> Iterator[None]:
    """Give the loader these settings for good, so use it only in a fork. Its workers end with the block."""
    import multiprocessing

    import torch

    torch.set_num_threads(1)  # OpenMP's threads are not in a fork, and it would wait for them for ever.
    # Accelerate's loaders pass the work on to another.
    inner = vars(loader).get("base_dataloader", loader)
    # Kept for as long as the process lives: dropping it would stop the caller's persistent workers.
    _inherited.append(inner._iterator)
    inner._iterator = None
    inner.pin_memory = False  # CUDA cannot be used in a fork.
    context = inner.multiprocessing_context or multiprocessing
    if inner.num_workers and context.get_start_method() == "forkserver":
        inner.multiprocessing_context = "spawn"  # The server answers only the caller.
    inner.num_workers, inner.prefetch_factor = num_workers, prefetch_factor
    if not num_workers:
        inner.timeout = 0
    try:
        yield
    finally:
        inner._iterator = None
