"""PyTorch's DataLoader. It has one stage, the workers, so the sleeps run there too."""

import math
import warnings
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
from torch.utils.data import DataLoader, IterableDataset

from headrace._suites.pipeline.config import BATCH, PipelineConfig


class _Products(IterableDataset):  # type: ignore[misc]
    """DataLoader takes from its workers in turn, which makes each an input of an interleave."""

    def __init__(self, config: PipelineConfig) -> None:
        self._config = config

    def __iter__(self) -> Iterator[Any]:
        while True:
            yield self._config.product()


def elements(config: PipelineConfig) -> Generator[Any, None, None]:
    workers, batched = int(config.parallelism), config.shape == "map-and-batch"
    warnings.filterwarnings(
        "ignore", "This DataLoader will create"
    )  # More workers than cores is a setting to try.
    # The elements stay arrays: a tensor travels through shared memory, which is slow for a few bytes.
    yield from DataLoader(
        _Products(config),
        batch_size=BATCH if batched else None,
        collate_fn=(lambda products: config.sleep(np.stack(products))) if batched else config.sleep,
        num_workers=workers,
        prefetch_factor=max(math.ceil(int(config.buffer_size) / workers), 1),
        multiprocessing_context="fork",
    )
