"""tf.data, built as in TensorFlow's own parameter-value benchmark."""

from collections.abc import Generator
from typing import Any

import tensorflow as tf

from headrace._suites.pipeline.config import BATCH, CYCLE_LENGTH, PipelineConfig, Setting


def dataset(config: PipelineConfig) -> Any:
    def sleep(value: Any) -> Any:
        return tf.numpy_function(config.sleep, [value], value.dtype)

    operands, calls = (
        tf.data.Dataset.from_tensors((config.row, config.column)).repeat(),
        _setting(config.parallelism),
    )
    if config.shape == "interleave":
        one = operands.map(tf.matmul).map(sleep)
        inputs = tf.data.Dataset.range(1).repeat()
        data = inputs.interleave(lambda _: one, cycle_length=CYCLE_LENGTH, num_parallel_calls=calls)
    else:
        data = operands.map(tf.matmul, num_parallel_calls=calls)
        data = (data.batch(BATCH) if config.shape == "map-and-batch" else data).map(sleep)
    if config.buffer_size != 0:
        data = data.prefetch(_setting(config.buffer_size))
    options = tf.data.Options()
    # They would make the serial stage parallel and add a prefetch, and so change what the knobs mean.
    options.experimental_optimization.apply_default_optimizations = False
    return data.with_options(options)


def elements(config: PipelineConfig) -> Generator[Any, None, None]:
    yield from dataset(config)


def _setting(value: Setting) -> Any:
    return tf.data.AUTOTUNE if value == "auto" else value
