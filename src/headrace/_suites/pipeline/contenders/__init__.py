"""The table of contenders. Each has a module here whose `elements(config)` is an endless generator."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from headrace._suites.pipeline.config import PipelineConfig, Setting

Pipeline = Callable[[PipelineConfig], Generator[Any, None, None]]


@dataclass(frozen=True)
class Contender:
    """What the race must know of a library without importing it."""

    module: str
    mapping: str
    """How the two knobs become the library's own settings."""
    needs: tuple[str, ...] = ()
    tunes_itself: bool = False
    has_serial_stages: bool = True
    buffers_by_worker: bool = False
    """Whether each worker has an equal share of the buffer, which includes the element that it makes."""
    product_cost: float = 1
    """The time of its product over NumPy's, roughly, for the estimate."""

    @property
    def path(self) -> str:
        return f"{__name__}.{self.module}"

    def buffer_used(self, parallelism: Setting, asked: Setting) -> Setting:
        """The buffer that it really has. One element a worker is what the others have with a buffer of 0."""
        if not self.buffers_by_worker or parallelism == "auto" or asked == "auto":
            return asked
        return math.ceil(asked / parallelism) * parallelism if asked > parallelism else 0

    def load(self) -> Pipeline:
        pipeline: Pipeline = import_module(self.path).elements
        return pipeline


CONTENDERS = {
    "tensorflow": Contender(
        "tensorflow",
        "parallelism is num_parallel_calls, buffer_size is prefetch's, and auto is AUTOTUNE",
        needs=("tensorflow",),
        tunes_itself=True,
        product_cost=2,
    ),
    "pytorch": Contender(
        "pytorch",
        "parallelism is num_workers, and prefetch_factor is buffer_size over that, rounded up and at least 1",
        needs=("torch",),
        has_serial_stages=False,
        buffers_by_worker=True,
    ),
    "threads": Contender(
        "threads", "parallelism is ThreadPoolExecutor's max_workers, and buffer_size is a Queue's maxsize"
    ),
}
