"""One trial: time one transform in one library, and check what it gives."""

import time
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import headrace as hr
from headrace._suites.transforms.contenders import load
from headrace._suites.transforms.tasks import TASKS, Task, Way

# Calls of a random policy differ tenfold, so a sample is the mean of many.
_LEAST_CALLS, _SAMPLE_SECONDS, _SAMPLES = 50, 0.03, 5
_TRIAL_CALLS = 10
_MOST_ERROR = 1.0  # Levels, on average.
_DRAWS, _MOST_STANDARD_ERRORS = 100, 6


def race(state: hr.State, name: str, size: int, library: str) -> None:
    task = TASKS[name]
    image = picture(task, size)
    seconds, way = min(
        ((_probe(way), way) for way in load(library)(name, task.options(size), image)),
        key=lambda pair: pair[0],
    )
    calls = max(_LEAST_CALLS, round(_SAMPLE_SECONDS / seconds))
    samples = 1 if state.quick else _SAMPLES
    state.passes((map(way.step, repeat(way.image, calls)) for _ in range(samples)), item="image")
    if way.caveat:
        state.caveat(way.caveat)
    [reference] = load("pillow")(name, task.options(size), image)
    check(state, task, way, reference)


def picture(task: Task, size: int) -> NDArray[Any]:
    """Smooth colours with grain, since histograms and tables care what the pixels are."""
    generator, (height, width) = np.random.default_rng(0), (round(size * side) for side in task.source)
    coarse = Image.fromarray(generator.integers(20, 230, (8, 8, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    levels = (smooth + generator.normal(0, 3, smooth.shape)).clip(4, 250).astype(np.uint8)
    return np.ascontiguousarray(levels.transpose(2, 0, 1) / np.float32(255)) if task.floats else levels


def check(state: hr.State, task: Task, way: Way, reference: Way) -> None:
    output, expected = _output(way), _output(reference)
    if (output.shape, output.dtype) != (expected.shape, expected.dtype):
        state.check(False, f"it gives {output.dtype} {output.shape}, not {expected.dtype} {expected.shape}")
    elif task.random:
        own, usual = _changes(way, expected), _changes(reference, expected)
        doubt = np.sqrt((own.var() + usual.var()) / _DRAWS)
        state.check(own.std() > 0, "it gives the same image every time")
        alike = abs(own.mean() - usual.mean()) <= _MOST_STANDARD_ERRORS * doubt + _MOST_ERROR
        state.check(alike, "its images vary more, or less, than the transform's should")
    else:
        error = _difference(output, expected)
        state.metric("pixel_error", error, "levels")
        state.check(error < _MOST_ERROR, f"its pixels are {error:.1f} levels from Pillow's on average")


def _probe(way: Way) -> float:
    way.step(way.image)
    start = time.perf_counter()
    for _ in range(_TRIAL_CALLS):
        way.step(way.image)
    return (time.perf_counter() - start) / _TRIAL_CALLS


def _output(way: Way) -> NDArray[Any]:
    array: NDArray[Any] = way.to_array(way.step(way.image))
    return array


def _difference(first: NDArray[Any], second: NDArray[Any]) -> float:
    levels_per_unit = 1 if first.dtype == np.uint8 else 255
    return float(np.abs(first.astype(np.float32) - second).mean()) * levels_per_unit


def _changes(way: Way, example: NDArray[Any]) -> NDArray[np.float64]:
    """How far each of many outputs is from one example."""
    return np.array([_difference(_output(way), example) for _ in range(_DRAWS)])
