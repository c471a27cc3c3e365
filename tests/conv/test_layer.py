"""A layer's kept kernel, its phases, and its use from several threads and processes."""

import multiprocessing
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import headrace as hr

ALGORITHMS = ["direct", "wt-4x4", "wt-6x6", "wt-8x8", "ft-8x8", "ft-16x16"]

SCRIPT = """
import resource, threading
import numpy as np, psutil, headrace as hr

x, weight = np.ones((8, 16, 20, 20), np.float32), np.ones((16, 16, 3, 3), np.float32)
hr.conv2d(x, weight, threads=1)
"""
DAEMON = """
def convolve():
    while True:
        hr.conv2d(x, weight)
        started.set()

started = threading.Event()
threading.Thread(target=convolve, daemon=True).start()
started.wait()
"""
NO_ROOM_FOR_THREADS = """
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (12 << 20),) * 2)
assert (hr.conv2d(x, weight, algorithm="direct", threads=32) == 144).all()
"""


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_kept_kernel_is_transformed_once_for_inputs_of_every_size(normal, error, algorithm):
    weight = normal(20, 10, 3, 3)
    layer = hr.Conv2d(weight, algorithm=algorithm)
    layer(normal(1, 10, 8, 8))
    assert list(layer.phases) == [
        "input_transform",
        "kernel_transform",
        "block_multiplication",
        "output_transform",
    ]
    assert min(layer.phases.values()) > 0
    x = normal(5, 10, 40, 31)
    assert error(layer(x), x, weight) < 3e-5
    assert layer.phases["kernel_transform"] == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_phases_lie_within_the_call(normal, algorithm):
    layer = hr.Conv2d(normal(64, 64, 3, 3), algorithm=algorithm, threads=3, keep_kernel=False)
    x = normal(4, 64, 30, 30)
    for _ in range(2):
        start = time.perf_counter()
        layer(x)
        assert 0 < sum(layer.phases.values()) <= time.perf_counter() - start
        assert layer.phases["kernel_transform"] > 0


def test_a_layer_that_keeps_its_kernel_ignores_later_changes(normal, error):
    weight, bias, x = normal(4, 3, 3, 3), normal(4), normal(1, 3, 9, 9)
    changing = weight.copy(), bias.copy()
    layer = hr.Conv2d(*changing)
    for array in changing:
        array[:] = 0
    assert error(layer(x), x, weight, bias) < 3e-5


def test_a_layer_can_be_pickled(normal):
    layer, x = hr.Conv2d(normal(4, 3, 3, 3), padding=1, algorithm="ft-8x8"), normal(1, 3, 9, 9)
    y = layer(x)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(layer))(x), y)


def test_calls_from_many_threads_give_what_they_give_alone(normal):
    weight = normal(40, 24, 3, 3)
    layers = [
        hr.Conv2d(weight, algorithm=name, threads=3, keep_kernel=keep)
        for name in ALGORITHMS
        for keep in (0, 1)
    ]
    calls = [(layer, normal(2, 24, size, size)) for layer in layers for size in (9, 20, 33)] * 4
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda call: call[0](call[1]), calls))
    for (layer, x), y in zip(calls, results, strict=True):
        np.testing.assert_array_equal(y, layer(x))


def test_python_runs_during_a_call(normal):
    x, weight = normal(8, 128, 40, 40), normal(128, 128, 3, 3)

    def is_seen_half_done():
        out = np.full((8, 128, 38, 38), np.nan, np.float32)
        options = {"algorithm": "direct", "threads": 1, "out": out}
        call = threading.Thread(target=hr.conv2d, args=(x, weight), kwargs=options)
        seen = False
        call.start()
        while call.is_alive():
            first, last = out[[0, -1], 0, 0, 0]  # One indexing, so the GIL is held between the two.
            seen |= np.isnan(first) != np.isnan(last)
        return seen

    assert any(is_seen_half_done() for _ in range(50))  # A busy machine may not run both threads at once.


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_convolves_with_threads_of_its_own(normal):
    layer, x = hr.Conv2d(normal(32, 16, 3, 3), threads=3), normal(8, 16, 30, 30)
    y = layer(x)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not np.array_equal(layer(x), y))
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize(
    "script", [DAEMON, NO_ROOM_FOR_THREADS], ids=["exit during a daemon's call", "threads that cannot start"]
)
def test_the_process_ends_well(script):
    done = subprocess.run([sys.executable, "-c", SCRIPT + script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_named_algorithm_gives_the_same_bits_at_any_batch_threads_and_layout(normal, algorithm):
    x, weight, bias = normal(9, 300, 17, 17), normal(40, 300, 3, 3), normal(40)
    whole = hr.conv2d(x, weight, bias, algorithm=algorithm, threads=3)
    layer = hr.Conv2d(weight, bias, algorithm=algorithm, threads=1)
    last = np.ascontiguousarray(x[-1].transpose(1, 2, 0)).transpose(2, 0, 1)
    np.testing.assert_array_equal(layer(last), whole[-1])
