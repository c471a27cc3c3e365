"""Sweep your own tf.data and DataLoader pipelines. Put your loading in place of `load`.

headrace run examples/benchmarks/own_pipelines.py
headrace tune examples/benchmarks/own_pipelines.py::dataloader --workers 0,1,2,4,8 --prefetch 1,2,4,8
"""

import numpy as np

import headrace as hr


def load(index: int) -> np.ndarray:
    return np.sort(np.random.default_rng(index).random(20_000, np.float32))


@hr.benchmark
def tf_data(state: hr.State, calls: int = hr.knob(1, 2), prefetch: int = hr.knob(2)) -> None:
    import tensorflow as tf

    data = tf.data.Dataset.range(10_000).repeat()
    data = data.map(lambda index: tf.numpy_function(load, [index], tf.float32), num_parallel_calls=calls)
    data = data.batch(16).prefetch(prefetch)
    state.stream(data, count=len, item="sample", prefetch=prefetch)


@hr.benchmark
def dataloader(state: hr.State, workers: int = hr.knob(0, 2), prefetch: int = hr.knob(2)) -> None:
    from torch.utils.data import DataLoader

    class Samples:
        __getitem__, __len__ = staticmethod(load), lambda self: 10_000

    options = {"prefetch_factor": prefetch, "persistent_workers": True} if workers else {}
    data = DataLoader(Samples(), batch_size=16, num_workers=workers, **options)
    state.stream(data, count=len, item="sample", prefetch=workers * prefetch)
