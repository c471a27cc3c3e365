"""tf.data, built as in TensorFlow's own parameter-value benchmark."""

from collections.abc import Generator
from typing import Any

import tensorflow as tf

from headrace._suites.pipeline.config import BATCH, CYCLE_LENGTH, PipelineConfig, Setting


def dataset(job: PipelineConfig) -> Any:
    def sleep(value: Any) -> Any:
        return tf.numpy_function(job.sleep, [value], value.dtype)

    operands, calls = tf.data.Dataset.from_tensors((job.row, job.column)).repeat(), _setting(job.parallelism)
    if job.shape == "interleave":
        one = operands.map(tf.matmul).map(sleep)
        inputs = tf.data.Dataset.range(1).repeat()
        data = inputs.interleave(lambda _: one, cycle_length=CYCLE_LENGTH, num_parallel_calls=calls)
    else:
        data = operands.map(tf.matmul, num_parallel_calls=calls)
        data = (data.batch(BATCH) if job.shape == "map-and-batch" else data).map(sleep)
    if job.buffer_size != 0:
        data = data.prefetch(_setting(job.buffer_size))
    options = tf.data.Options()
    # They would make the serial stage parallel and add a prefetch, and so change what the knobs mean.
    options.experimental_optimization.apply_default_optimizations = False
    return data.with_options(options)


def elements(job: PipelineConfig) -> Generator[Any, None, None]:
    yield from dataset(job)


def _setting(value: Setting) -> Any:
    return tf.data.AUTOTUNE if value == "auto" else value
