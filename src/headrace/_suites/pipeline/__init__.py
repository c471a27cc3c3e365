"""The pipeline race: how much parallelism and prefetching does an input pipeline need?"""

from collections.abc import Callable
from functools import cache
from time import perf_counter

import headrace as hr
from headrace._machine import usable_cores, usable_memory
from headrace._suites.environments import NO_CLOUD_LOOKUP
from headrace._suites.installed import missing
from headrace._suites.interpreter import own_python
from headrace._suites.library_axis import library_axis
from headrace._suites.pipeline.config import (
    CYCLE_LENGTH,
    PipelineConfig,
    Setting,
    Shape,
    products_per_element,
)
from headrace._suites.pipeline.contenders import CONTENDERS
from headrace._suites.pipeline.form import FORM
from headrace._suites.pipeline.page import PAGE

_BYTES_PER_K = 64  # Two float64 operands, and the copies that the libraries and the check make.
_MOST_SLEEP_MS = 60_000
_START_UP_SECONDS = 0.3
_ENVIRONMENT = NO_CLOUD_LOOKUP | {
    # One product is one thread's work. BLAS would spread it, and so hide what parallelism does.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "CUDA_VISIBLE_DEVICES": "",
}


def _elements(single: int, batched: int) -> Callable[[Shape], int]:
    return lambda shape: batched if shape == "map-and-batch" else single


def _parallelisms(library: str) -> list[Setting]:
    return [1, 2, 4, "auto"] if CONTENDERS[library].tunes_itself else [1, 2, 4]


def _buffer_sizes(parallelism: Setting) -> list[Setting]:
    return ["auto"] if parallelism == "auto" else [0, 8]


@hr.benchmark(
    page=PAGE,
    form=FORM,
    example="--shape map --library threads --parallelism 1,2,4",
    presets={
        "tensorflow": {
            "library": "tensorflow",
            "k": 4 * 1024 * 1024,
            "elements": _elements(10_000, 1_000),
            "parallelism": [4, 8, 12],
            "buffer_size": [10, 50, 100, 150, 200, 250, 300],
        },
        "tune": {"parallelism": [1, 2, 3, 4, 8], "buffer_size": [0, 2, 8, 32]},
    },
)
def pipeline(
    state: hr.State,
    shape: Shape = hr.workload(help="Where the parallelism is."),
    k: int = hr.workload(2 * 1024 * 1024, minimum=1, help="An element is a 1×k times a k×1 float64 matrix."),
    element_sleep_ms: tuple[float, float] = hr.workload(
        (0.5, 1.0),
        minimum=0,
        maximum=_MOST_SLEEP_MS,
        help="The bounds of the random sleep after each element.",
    ),
    consumer_sleep_ms: float = hr.workload(
        1.5, minimum=0, maximum=_MOST_SLEEP_MS, help="The consumer's sleep for each element that it takes."
    ),
    elements: int = hr.workload(
        _elements(100, 12),
        minimum=1,
        maximum=10**6,
        help="Elements timed in a trial: 100, or in map-and-batch 12 batches.",
    ),
    library: str = library_axis(CONTENDERS),
    parallelism: Setting = hr.knob(
        _parallelisms,
        minimum=1,
        maximum=256,
        help=f"In interleave, {CYCLE_LENGTH} at most. Only tensorflow has auto. Also --workers.",
    ),
    buffer_size: Setting = hr.knob(_buffer_sizes, minimum=0, maximum=10**5, help="Elements to prefetch."),
) -> None:
    """Race input pipelines over their parallelism and prefetch buffer."""
    from headrace._suites.pipeline.trial import operands, race

    contender = CONTENDERS[library]
    if shape != "interleave" and parallelism != 1 and not contender.has_serial_stages:
        state.caveat("it has no serial stage, so the elements' sleeps run in parallel too")
    if (used := contender.buffer_used(parallelism, buffer_size)) != buffer_size:
        state.ran_with(buffer_size=used)
    config = PipelineConfig(shape, *operands(k), element_sleep_ms, parallelism, buffer_size)
    race(state, contender.load(), config, elements, consumer_sleep_ms)


@pipeline.defaults
def _three_rounds(given: frozenset[str], preset: str | None) -> hr.Defaults:
    """The default grid has dozens of cases, and should still end within three minutes."""
    return hr.Defaults(rounds=None if preset else 3)


@pipeline.amend
def _within_cycle(shape: Shape, parallelism: Setting) -> dict[str, int]:
    too_many = shape == "interleave" and parallelism != "auto" and parallelism > CYCLE_LENGTH
    return {"parallelism": CYCLE_LENGTH} if too_many else {}


@pipeline.validate
def _possible(k: int, element_sleep_ms: tuple[float, float]) -> None:
    if element_sleep_ms[0] > element_sleep_ms[1]:
        raise ValueError("--element-sleep-ms takes the shortest sleep and then the longest, such as 0.5,1")
    if k * _BYTES_PER_K > usable_memory():
        raise ValueError(
            f"--k {k} needs about {k * _BYTES_PER_K / 1e9:,.0f} GB of memory, and this machine has "
            f"{usable_memory() / 1e9:,.0f} GB"
        )


@pipeline.applies
def _has_auto(library: str, parallelism: Setting, buffer_size: Setting) -> bool | str:
    return CONTENDERS[library].tunes_itself or "auto" not in (parallelism, buffer_size) or "has no auto"


@pipeline.requires
def _installed(library: str) -> str | None:
    return missing(CONTENDERS[library].needs, extra="rivals", contender=library)


@pipeline.process
def _forked_after_imports(library: str) -> hr.Process:
    return hr.Process(
        env=_ENVIRONMENT, preload=["numpy", CONTENDERS[library].path], python=own_python(library)
    )


@pipeline.estimate
def _seconds(
    shape: Shape,
    k: int,
    element_sleep_ms: tuple[float, float],
    consumer_sleep_ms: float,
    elements: int,
    library: str,
    parallelism: Setting,
) -> float:
    cores = usable_cores() if parallelism == "auto" else min(parallelism, usable_cores())
    product = k * _seconds_per_term() * CONTENDERS[library].product_cost
    producer = product * products_per_element(shape) / cores + sum(element_sleep_ms) / 2000
    return _START_UP_SECONDS + elements * max(producer, consumer_sleep_ms / 1000)


@cache
def _seconds_per_term() -> float:
    """Of a product that is too large for the caches."""
    import numpy as np

    row, column = np.ones((2, 1 << 22))
    start = perf_counter()
    np.einsum("i,i", row, column)  # On one thread, as in the trials.
    return (perf_counter() - start) / len(row)


@pipeline.prepare
def _explain(run: hr.Preparation) -> None:
    for name, contender in CONTENDERS.items():
        if any(case["library"] == name for case in run.cases):
            run.note(f"In {name}, {contender.mapping}.")
