"""One trial: take elements from a pipeline as a training loop would, and check them."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

import headrace as hr
from headrace._suites.pipeline.config import BATCH, PipelineConfig, products_per_element
from headrace._suites.pipeline.contenders import Pipeline

_TOLERANCE = 1e-9
_WARM_UP_PRODUCTS = 32  # An interleave starts by filling a small buffer for each of its inputs.


def operands(k: int) -> tuple[NDArray[Any], NDArray[Any]]:
    random = np.random.default_rng(0)
    return random.random((1, k)), random.random((k, 1))


def race(
    state: hr.State, pipeline: Pipeline, config: PipelineConfig, elements: int, consumer_sleep_ms: float
) -> None:
    taken: list[Any] = []

    def consume(stream: Iterator[Any], count: int) -> Iterator[None]:
        for element in islice(stream, count):
            taken.append(element)
            time.sleep(consumer_sleep_ms / 1000)
            yield

    with closing(pipeline(config)) as stream:
        # At the consumer's pace, so the buffer fills no more than it does in the long run.
        deque(consume(stream, _warm_up(config)), maxlen=0)
        taken.clear()
        seconds = state.one_pass(consume(stream, elements), item="element")
    state.metric("per_element", seconds, "s")
    _check(state, config, np.array([np.asarray(element) for element in taken]), elements)


def _warm_up(config: PipelineConfig) -> int:
    """Whole turns of the workers: they deliver in bursts, and the rest of one would be timed as free."""
    turn = 1 if config.parallelism == "auto" else config.parallelism
    return math.ceil(_WARM_UP_PRODUCTS / products_per_element(config.shape) / turn) * turn


def _check(state: hr.State, config: PipelineConfig, taken: NDArray[Any], elements: int) -> None:
    shape = (elements, BATCH, 1, 1) if config.shape == "map-and-batch" else (elements, 1, 1)
    state.check(taken.shape == shape, f"its elements make an array of {taken.shape}, not {shape}")
    expected = np.sum(config.row[0] * config.column[:, 0])  # Pairwise, and by no BLAS.
    state.check(np.all(abs(taken / expected - 1) < _TOLERANCE), "its products are not the float64 product")
