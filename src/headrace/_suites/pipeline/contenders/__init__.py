"""The table of contenders. Each has a module here whose `elements(job)` is an endless generator."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from headrace._suites.pipeline.config import PipelineConfig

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
    product_cost: float = 1
    """The time of its product over NumPy's, roughly, for the estimate."""

    @property
    def path(self) -> str:
        return f"{__name__}.{self.module}"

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
    ),
    "threads": Contender(
        "threads", "parallelism is ThreadPoolExecutor's max_workers, and buffer_size is a Queue's maxsize"
    ),
}
