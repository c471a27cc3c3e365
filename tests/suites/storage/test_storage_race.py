"""`headrace run storage` as a whole."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from headrace._cli.axis_flags import split_words
from headrace._suites.storage import ownership
from headrace._suites.storage.advice import advice

ROOT = Path(__file__).parents[3]
COMMAND = [sys.executable, "-m", "headrace", "run", "storage"]
WRITING = {"total_write_bytes": -1, "repeat_writes": 1, "sync": False}

CHEAT = """
import headrace as hr
from headrace._suites.storage import storage
from headrace._suites.storage.libraries.h5py import H5py
from headrace._suites.storage.store import Done

storage._function.__module__ = __name__
H5py.{}
"""


@pytest.fixture(autouse=True)
def _libraries():
    for name in ("tensorstore", "zarrs", "h5py"):
        pytest.importorskip(name)


def n5(kvstore, shape=(128, 128, 64, 1), **more):
    metadata = {"compression": {"type": "raw"}, "dataType": "uint8", "blockSize": [64, 64, 64, 1]}
    return {"driver": "n5", "kvstore": kvstore, "metadata": metadata | {"dimensions": list(shape)}, **more}


def race(**axes):
    run = hr.run("storage", axes, quick=True)
    assert {(case.outcome.status, case.outcome.reason) for case in run.cases} == {("ok", None)}
    return run


def metrics_of(trial):
    return {name: metric["value"] for name, metric in trial.metrics.items()}


def said(run):
    return " ".join(run.benchmarks["storage"].notes + run.benchmarks["storage"].conclusion)


def example_flags(example, tmp_path):
    """ts_benchmark's examples, on a smaller array."""
    kvstore = f"file://{tmp_path}/store" if example == 4 else "memory://abc/"
    flags = ["--alsologtostderr", f"--strategy={'random' if example > 1 else 'sequential'}"]
    flags += ["--total_read_bytes=-10", "--total_write_bytes=-2", "--repeat_reads=3", "--repeat_writes=2"]
    flags += ["--chunk_shape=100,100,64,1" if example == 4 else "--chunk_bytes=262144"]
    flags += ['--context_spec={"cache_pool": { "total_bytes_limit": 268435456 }}'] * (example > 2)
    smaller = ["--shape=128,128,64,1", "--store=memory", "--store-format=n5"]
    return flags + ([f"--tensorstore_spec={json.dumps(n5(kvstore), indent=4)}"] if example > 2 else smaller)


@pytest.mark.parametrize("example", [1, 2, 3])
def test_an_example_of_ts_benchmark_in_memory(tmp_path, raced_here, example):
    flags = {
        n.replace("-", "_"): text or "true" for n, text in split_words(example_flags(example, tmp_path))[1]
    }
    run = raced_here(**flags)
    [trial] = run.trials
    assert [(each["name"], len(each["samples"])) for each in trial.measurements] == [
        ("write", 2),
        ("read", 3),
    ]
    metrics = metrics_of(trial)
    assert (metrics["write_boxes"], metrics["read_boxes"]) == (8, 40)
    assert any(name.startswith("/tensorstore/cache") for name in metrics)
    assert "seeded data" in run.said


def test_the_example_of_ts_benchmark_on_disk_from_the_command_line(tmp_path):
    flags = example_flags(4, tmp_path)
    flags += ["-o", tmp_path / "run.json"]
    done = subprocess.run([*COMMAND, *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    boxes = "17 boxes of 100x100x64x1"
    assert done.stderr.count(f"MB/s ({boxes})") == 3
    for expected in ("1 round", boxes, "MB/s overall", "by repeat", "/tensorstore/cache", "seeded data"):
        assert expected in " ".join(done.stdout.split())
    run = hr.load(tmp_path / "run.json")
    write, read = run.cases[0].trials[0].measurements
    assert (write.name, len(write.samples), read.name, len(read.samples)) == ("write", 2, "read", 3)
    assert run.rows()[0]["metrics"]["read_overall"] == pytest.approx(read.nbytes / np.mean(read.samples))


def test_every_library_writes_and_reads_cold_and_leaves_nothing(tmp_path, raced_here):
    folder = {"folder": tmp_path, "cache": "cold", "library": "all"}
    run = raced_here(shape="64,96", box="10,0", stored_chunks="16,16", **folder, **WRITING | {"sync": True})
    assert [metrics_of(trial)["size_on_disk"] >= 64 * 96 for trial in run.trials] == [True] * 4
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "fault",
    [
        "read = lambda self, region, order: Done(self._array[region] * 0)",
        "write = lambda self, at, data, real=H5py.write: real(self, at, data) if data.size > 25 else Done()",
    ],
    ids=["reads zeros", "loses writes"],
)
def test_a_library_that_is_wrong_is_not_ranked(tmp_path, fault):
    (tmp_path / "cheat.py").write_text(CHEAT.format(fault))
    axes = {"library": "h5py", "store": "memory", "shape": (40, 40), "chunk_shape": (5, 5), **WRITING}
    assert {
        (row["status"], row["rank"]) for row in hr.run(tmp_path / "cheat.py", axes, quick=True).rows()
    } == {("wrong", None)}


def test_an_existing_array_is_written_only_with_overwrite_whatever_the_spec_says(
    ts, tmp_path, snapshot, raced_here
):
    spec = n5(f"file://{tmp_path}/", create=True, delete_existing=True)
    array = ts.open(spec).result()
    array[...] = 200
    spec = json.dumps(spec)
    before = snapshot(tmp_path)
    with pytest.raises(ValueError, match="--overwrite"):
        raced_here(tensorstore_spec=spec, **WRITING)
    run = raced_here(tensorstore_spec=spec, total_write_bytes=-1)
    assert "opened read-only" in run.said
    assert "Warning: no writes are timed" in run.said
    assert snapshot(tmp_path) == before
    raced_here(tensorstore_spec=spec, chunk_shape="1,0", overwrite=True, **WRITING | {"total_write_bytes": 1})
    assert np.count_nonzero(array.read().result() != 200) == 128 * 64
    assert not ownership.is_ours(tmp_path)


def test_our_store_is_reused_until_someone_else_writes_to_it(ts, tmp_path, raced_here):
    spec = n5(f"file://{tmp_path}/new/store")
    raced_here(rounds=2, tensorstore_spec=json.dumps(spec), **WRITING)
    raced_here(tensorstore_spec=json.dumps(n5(spec["kvstore"], (64, 64, 64, 1))), **WRITING)
    ts.open({"driver": "n5", "kvstore": spec["kvstore"]}).result()[0, 0, 0, 0] = 255
    with pytest.raises(ValueError, match="has changed since"):
        raced_here(tensorstore_spec=json.dumps({"driver": "n5", "kvstore": spec["kvstore"]}), **WRITING)


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_scratch_goes_however_the_run_ends(tmp_path, ending, status):
    (folder := tmp_path / "disk").mkdir()
    flags = [
        "--shape=64,64",
        "--library=h5py",
        "--repeat_reads=10000",
        "--alsologtostderr",
        "--folder",
        folder,
    ]
    with subprocess.Popen(
        [*COMMAND, *flags, "-o", tmp_path / "run.json"], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            next(line for line in process.stderr if line.startswith("read 1/"))
            assert list(folder.iterdir())
            process.send_signal(ending)
            assert process.wait(30) == status
        finally:
            process.kill()
    deadline = time.monotonic() + 30 * (ending == signal.SIGKILL)  # The clean-up then outlives the command.
    while any(folder.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not list(folder.iterdir())


def test_layouts_for_a_users_planes_race_on_a_copy(tmp_path, snapshot):
    import h5py

    values = np.random.default_rng(0).integers(0, 9, (192, 128, 128), np.uint8)
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        file.create_dataset("raw/volume", data=values, chunks=(64, 64, 64), compression="gzip")
    before = snapshot(tmp_path)
    run = race(data=tmp_path / "scan.h5", box=(1, 0, 0), shape=(64, 128, 128), codec="gzip")
    assert snapshot(tmp_path) == before
    [present] = [row for row in run.rows() if "is_present_layout" in row["metrics"]]
    assert (present["params"]["stored_chunks"], present["metrics"]["read_amplification"]) == ([64] * 3, 64)
    assert min(row["metrics"]["read_amplification"] for row in run.rows()) == 1
    assert "64x128x128 from its middle" in said(run)
    conclusion = run.benchmarks["storage"].conclusion
    [recommendation] = [text for text in conclusion if getattr(text, "kind", None) == "recommendation"]
    assert "your present layout" in recommendation


def test_a_group_of_several_arrays_names_them(planned, tmp_path):
    import zarr

    group = zarr.open_group(tmp_path)
    for name in ("a", "b"):
        group.create_array(name, shape=(512, 4096, 4096), chunks=(64, 64, 64), dtype="uint16")
    with pytest.raises(Exception, match=f"name one: {tmp_path}/a, {tmp_path}/b"):
        planned(data=tmp_path)
    cases = planned(data=tmp_path / "a", box="32,32,32")["cases"]
    assert {case["knobs"]["codec"] for case in cases} == {"raw", "zstd", "blosc"}
    assert np.prod(cases[0]["workload"]["shape"]) * 2 <= 128 << 20


@pytest.mark.parametrize(("gain", "warnings"), [(1.9, 0), (2.1, 2)])
def test_only_a_cost_past_twofold_gets_a_warning_with_its_remedy(planned, gain, warnings):
    [case] = planned(chunk_shape="100,100,64,1")["cases"]
    metrics = {"read_amplification": 5.3, "read_gain_if_aligned": gain, "read_gain_if_reordered": gain}
    row = {"rank": 1, "rate": 1e8, "measurement": "read", "metrics": metrics, "workload": case["workload"]}
    *found, _ = advice([row | {"params": case["workload"] | case["knobs"]}])
    assert len(found) == warnings
    assert all(
        remedy in text for remedy, text in zip(("--buffer-order F", "128x128x64x1"), found, strict=False)
    )


def test_the_bare_loop_of_the_overhead_benchmark_runs():
    axes = {"side": 64, "strategy": "random", "box": 25, "order": "F", "total": 1}
    rows = hr.run(ROOT / "benchmarks/storage_overhead.py", axes, quick=True).rows()
    assert [(row["measurement"], row["status"]) for row in rows] == [("write", "ok"), ("read", "ok")]
