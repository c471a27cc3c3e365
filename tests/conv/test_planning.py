"""The cost model's choices, and the memory that they need."""

import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace._conv import _engine
from headrace._conv.activations import activation_of
from headrace._conv.algorithms import ALGORITHMS, DIRECT, candidates
from headrace._conv.blocking import Machine
from headrace._conv.geometry import geometry_of, window_of
from headrace._conv.planning import plan

AVX2 = Machine(threads=2, width=8, panel=16)
# Milliseconds on one core of Zen 5, from record_timings.py. The model was fitted to another recording.
TIMINGS = list(csv.DictReader(Path(__file__).with_name("timings.csv").read_text().splitlines()))


def choose(batch, channels, filters, size, kernel, stride=1, name="auto", machine=AVX2, kept=False):
    window = window_of((filters, channels, kernel, kernel), None, stride, kernel // 2)
    geometry = geometry_of(window, (batch, channels, size, size))
    return geometry, *plan(geometry, candidates(name, window), machine, kept)


@pytest.mark.parametrize("row", TIMINGS, ids=lambda row: "-".join(list(row.values())[:8]))
def test_the_chosen_algorithm_was_measured_to_be_about_the_fastest(row):
    machine = Machine(1, int(row["width"]), int(row["panel"]))
    layer = [int(row[name]) for name in ("batch", "channels", "filters", "size", "kernel")]
    measured = {algorithm.name: float(row[algorithm.name]) for algorithm in ALGORITHMS if row[algorithm.name]}
    _, chosen, _ = choose(*layer, machine=machine, kept=row["kept"] == "1")
    assert measured[chosen.name] <= 1.25 * min(measured.values())


@given(
    layer=st.tuples(*[st.integers(1, most) for most in (10_000, 5_000, 5_000, 500, 17, 3)]),
    machine=st.builds(
        lambda n, sizes: Machine(n, *sizes), st.integers(1, 200), st.sampled_from([(4, 8), (16, 64)])
    ),
    kept=st.booleans(),
)
def test_every_layer_gets_a_plan_that_the_engine_takes(layer, machine, kept):
    geometry, algorithm, blocking = choose(*layer, machine=machine, kept=kept)
    assert algorithm.objection(geometry.window) is None
    assert min(blocking[:4]) > 0
    assert blocking.tiles <= algorithm.tiles(geometry)


@pytest.mark.parametrize("threads", [2, 16, 64])
def test_a_single_image_still_has_work_for_every_thread(threads):
    geometry, algorithm, blocking = choose(1, 256, 256, 56, 3, machine=AVX2._replace(threads=threads))
    tasks = -(-algorithm.tiles(geometry) // blocking.tiles)
    assert tasks * (256 // blocking.filters if blocking.shared_blocks else 1) >= threads


def workspace(batch, channels, filters, size, kernel, padding, name, dilation=1, groups=1):
    """In bytes, on two threads."""
    weight = np.zeros((filters, channels // groups, kernel, kernel), np.float32)
    x = np.broadcast_to(np.float32(0), (batch, channels, size, size))
    window = window_of(weight.shape, None, 1, padding, dilation, groups)
    geometry, machine = geometry_of(window, x.shape), Machine(2, *_engine.vector_sizes())
    algorithm, blocking = plan(geometry, candidates(name, window), machine, False)
    arrays = x, weight, None, None, np.empty(geometry.output_shape, np.float32)
    layer = window.stride, window.before, window.dilation, groups, _engine.Activation(*activation_of(None, 0))
    return _engine.convolve(*arrays, *layer, algorithm.native, _engine.Blocking(*blocking), None, 0)[2]


@pytest.mark.parametrize("algorithm", ALGORITHMS, ids=lambda algorithm: algorithm.name)
def test_the_workspace_does_not_grow_with_the_batch(algorithm):
    some, many = (workspace(batch, 32, 32, 14, 3, 1, algorithm.name) for batch in (400, 2000))
    assert many < min(1.1 * some, (1 << 20) if algorithm is DIRECT else (40 << 20))


def test_the_workspace_is_bounded_where_the_kernel_covers_the_image():
    assert workspace(600, 32, 1, 32, 32, 0, "direct") < 40 << 20


@pytest.mark.parametrize("groups", [1, 32])
def test_the_workspace_does_not_grow_with_the_dilation(groups):
    assert workspace(2, 32, 32, 40, 3, 5000, "direct", dilation=5000, groups=groups) < 4 << 20


def test_few_filters_count_as_a_whole_panel_of_transformed_weights():
    machine = Machine(threads=2, width=16, panel=64)
    for batch in (4, 16, 64, 256):
        assert not choose(batch, 900, 1, 50, 9, name="ft-16x16", machine=machine)[2].weights_first
