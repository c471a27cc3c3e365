"""Sweep your own tf.data and DataLoader pipelines, beside a plain loop. Put your loading in place of `load`.

headrace run examples/benchmarks/own_pipelines.py
headrace tune examples/benchmarks/own_pipelines.py::dataloader --workers 0,1,2,4,8 --prefetch 1,2,4,8
"""

from importlib.util import find_spec
from itertools import count

import numpy as np

import headrace as hr


def load(index: int) -> np.ndarray:
    return np.sort(np.random.default_rng(index).random(20_000, np.float32))


@hr.benchmark
def plain_loop(state: hr.State) -> None:
    batches = (np.stack([load(index) for index in range(first, first + 16)]) for first in count(0, 16))
    state.stream(batches, count=len, item="sample")


@hr.benchmark
def tf_data(state: hr.State, calls: int = hr.knob(1, 2), prefetch: int = hr.knob(2)) -> None:
    import tensorflow as tf

    data = tf.data.Dataset.range(10_000).repeat()
    data = data.map(lambda index: tf.numpy_function(load, [index], tf.float32), num_parallel_calls=calls)
    data = data.batch(16).prefetch(prefetch)
    state.stream(data, count=len, item="sample", prefetch=prefetch)


@tf_data.requires
def _tensorflow() -> str | None:
    return None if find_spec("tensorflow") else "not installed: pip install tensorflow"


@hr.benchmark
def dataloader(state: hr.State, workers: int = hr.knob(0, 2), prefetch: int = hr.knob(2)) -> None:
    from torch.utils.data import DataLoader

    class Samples:
        __getitem__, __len__ = staticmethod(load), lambda self: 10_000

    options = {"prefetch_factor": prefetch, "persistent_workers": True} if workers else {}
    data = DataLoader(Samples(), batch_size=16, num_workers=workers, **options)
    state.stream(data, count=len, item="sample", prefetch=workers * prefetch)


@dataloader.requires
def _pytorch() -> str | None:
    return None if find_spec("torch") else "not installed: pip install torch"
