"""The pipeline race: its grids, each library's stages, and the command."""

import itertools
import json
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

from headrace._harness.worker.grid import plan
from headrace._suites.pipeline import pipeline
from headrace._suites.pipeline.config import PipelineConfig
from headrace._suites.pipeline.contenders import threads


def cases(preset=None, **flags):
    [planned] = plan([pipeline], {name: [text] for name, text in flags.items()}, preset, lambda: None)
    return [case["workload"] | case["knobs"] for case in planned["cases"]]


def test_the_tensorflow_preset_is_that_benchmarks_grid():
    shapes = [("map", 12, 10_000), ("map-and-batch", 12, 1_000), ("interleave", 10, 10_000)]
    common = {"library": "tensorflow", "k": 4194304, "element_sleep_ms": [0.5, 1.0], "consumer_sleep_ms": 1.5}
    expected = [
        common | {"shape": shape, "elements": elements, "parallelism": parallelism, "buffer_size": size}
        for shape, most, elements in shapes
        for parallelism, size in itertools.product([4, 8, most], [10, 50, 100, 150, 200, 250, 300])
    ]
    found = cases("tensorflow")
    assert len(found) == len(expected)
    assert all(case in found for case in expected)
    assert {case["elements"] for case in cases("tensorflow", elements="7")} == {7}


def test_only_tensorflow_gets_auto_by_default():
    automatic = {(c["library"], c["buffer_size"]) for c in cases() if c["parallelism"] == "auto"}
    assert automatic == {("tensorflow", "auto")}


def watched(shape, parallelism, buffer_size, product):
    kind = type("Watched", (PipelineConfig,), {"product": lambda self: product()})
    return threads.elements(kind(shape, None, None, (0, 0), parallelism, buffer_size))


@pytest.mark.parametrize("shape", ["map", "map-and-batch", "interleave"])
def test_threads_compute_as_many_products_at_once_as_asked(shape):
    together, names = threading.Barrier(3), set()

    def product():
        if (name := threading.current_thread().name) not in names:
            names.add(name)
            together.wait(30)
        return np.ones((1, 1))

    before = threading.active_count()
    with closing(watched(shape, 3, 4, product)) as stream:
        assert len(list(itertools.islice(stream, 20))) == 20
    assert (len(names), threading.active_count()) == (3, before)


def test_an_error_reaches_the_consumer_through_the_buffer():
    with pytest.raises(ZeroDivisionError):
        next(watched("map", 2, 4, lambda: 1 / 0))


def race(tmp_path, *flags):
    command = [sys.executable, "-m", "headrace", "run", "pipeline", "-o", tmp_path / "run.json", *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=240)


def test_every_library_runs_every_shape(tmp_path):
    for library in ("tensorflow", "torch"):
        pytest.importorskip(library)
    small = ["--k", "1000", "--elements", "4", "--parallelism", "2,auto", "--buffer-size", "3", "--quick"]
    done = race(tmp_path, *small, "--format", "json")
    assert done.stderr.startswith("12 trials, which will take about")
    rows = json.loads(done.stdout)
    assert {(row["params"]["library"], row["reason"]) for row in rows if row["status"] != "ok"} == {
        ("pytorch", "has no auto"),
        ("threads", "has no auto"),
    }
    for row in (row for row in rows if row["status"] == "ok"):
        assert row["per"] == "element"
        assert row["seconds"] >= 0.0015  # The consumer's own sleep.
        assert row["metrics"]["peak_memory"] > 0
        # Two workers share PyTorch's buffer equally.
        assert row["ran_with"] == ({"buffer_size": 4} if row["params"]["library"] == "pytorch" else {})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--element-sleep-ms", "2,1"], "shortest sleep and then the longest"),
        (["--k", "1e13"], "GB of memory"),
    ],
)
def test_impossible_work_is_refused(tmp_path, flags, message):
    done = race(tmp_path, *flags)
    assert done.returncode == 2
    assert message in done.stderr
