"""The standard library's thread pool and queue, in the same stages as tf.data's."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from queue import Queue
from typing import Any

import numpy as np

from headrace._suites.pipeline.config import BATCH, CYCLE_LENGTH, PipelineConfig

_FAILED = object()


def elements(config: PipelineConfig) -> Generator[Any, None, None]:
    with closing(_stages(config)) as stages:
        yield from _prefetched(stages, int(config.buffer_size)) if config.buffer_size else stages


def _stages(config: PipelineConfig) -> Generator[Any, None, None]:
    threads = int(config.parallelism)
    if config.shape == "interleave":  # Each of the inputs has its next element under way.
        yield from _parallel(lambda: config.sleep(config.product()), threads, ahead=CYCLE_LENGTH)
        return
    with closing(_parallel(config.product, threads, ahead=threads)) as products:
        while True:
            batched = config.shape == "map-and-batch"
            yield config.sleep(
                np.stack([next(products) for _ in range(BATCH)]) if batched else next(products)
            )


def _parallel(make: Callable[[], Any], threads: int, ahead: int) -> Generator[Any, None, None]:
    """The results of endless calls, in order."""
    with ThreadPoolExecutor(threads) as pool:
        pending = deque(pool.submit(make) for _ in range(ahead))
        while True:
            result = pending.popleft().result()
            pending.append(pool.submit(make))
            yield result


def _prefetched(source: Iterator[Any], size: int) -> Generator[Any, None, None]:
    buffer: Queue[Any] = Queue(size)
    stopping = threading.Event()

    def fill() -> None:
        try:
            while not stopping.is_set():
                buffer.put(next(source))
        except BaseException:
            buffer.put(_FAILED)
            raise

    with ThreadPoolExecutor(1) as pool:
        filling = pool.submit(fill)
        try:
            while (element := buffer.get()) is not _FAILED:
                yield element
            filling.result()
        finally:
            stopping.set()
            while not buffer.empty():  # Makes room for the one element that may still come.
                buffer.get()
