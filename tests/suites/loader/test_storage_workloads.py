"""A cold cache and a simulated latency reach every contender, and one that escapes them is not ranked."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import headrace as hr
from headrace._report.views.run import whole_views
from headrace._suites.files import flush, io_counters, is_in_memory
from headrace._suites.loader.storage import cold
from headrace._suites.loader.storage.latency import preloading

LOADERS = Path(__file__).with_name("storage_loaders.py")
LATENCY_MS = 5


@pytest.fixture(scope="module")
def on_disk(photos):
    if is_in_memory(photos):
        pytest.skip("TMPDIR is in memory")
    return photos


@pytest.fixture(scope="module")
def run(on_disk):
    mine = [f"{LOADERS}:{name}" for name in ("reads", "remembers", "keeps_mapped")]
    axes = {"data": on_disk, "samples": 20, "library": "mine", "mine": mine}
    return hr.run("loader", axes | {"cache": "cold", "simulated_latency_ms": LATENCY_MS}, quick=True)


def case_of(run, name):
    return next(case for case in run.cases if case.knobs["mine"].endswith(name))


def test_a_loader_that_reads_its_files_waits_for_each_and_finds_none_cached(run):
    case = case_of(run, "reads")
    assert (case.outcome.status, case.unranked) == ("ok", [])
    assert all(timing.seconds.value >= LATENCY_MS / 1000 for timing in case.timings())
    assert case.metrics()["delayed_opens_per_image"].value == 1
    assert case.metrics()["warm_share"].value == 0
    assert any("a repeated file would be warm" in note for note in run.benchmarks["loader"].notes)


def test_those_that_escape_are_shown_without_a_rank(run):
    latency, cache = case_of(run, "remembers").unranked
    assert "escaped the simulated latency" in latency
    assert "cold cache did not reach it" in cache
    # Its pages are taken from it, but it opens nothing.
    assert case_of(run, "keeps_mapped").unranked == [latency]
    ranks = {row["params"]["mine"].rpartition(":")[2]: row["rank"] for row in run.rows() if row["headline"]}
    assert ranks == {"reads": 1, "remembers": None, "keeps_mapped": None}


def test_the_page_says_that_it_is_simulated_and_leads_with_the_one_that_waited(run):
    sections = {section["id"]: section for section in whole_views(run)[0]["sections"]}
    assert "The latency is simulated" in sections["notice"]["text"]
    peak, _, bandwidth, _ = sections["headlines"]["cards"]
    assert ":reads" in peak["detail"]
    assert bandwidth["detail"].startswith("Cold read bandwidth")


def test_evicted_files_come_from_the_device(on_disk):
    files = sorted(on_disk.glob("*/*"))
    flush(files)
    size = sum(len(file.read_bytes()) for file in files)
    assert cold.evict_all(files) == (1, 0)
    assert cold.evict_all(files) == (0, 0)
    before = io_counters()["read_bytes"]
    for file in files:
        file.read_bytes()
    assert io_counters()["read_bytes"] - before >= size


def test_data_in_memory_is_refused(photo_files):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        for file in photo_files[:2]:
            Path(folder, file.name).write_bytes(file.read_bytes())
        with pytest.raises(ValueError, match="stay in the page cache, on tmpfs; move them to a disk"):
            hr.run("loader", {"data": Path(folder), "samples": 2, "cache": "cold", "library": "pillow"})


EVERY_WAY = """
import ctypes, os, subprocess, sys
from pathlib import Path
from headrace._suites.loader.storage.latency import simulated_latency

data, other = map(Path, sys.argv[1:])
libc, name, folder = ctypes.CDLL(None), os.fsencode(data), os.open(data.parent, os.O_RDONLY)
libc.fopen.restype = ctypes.c_void_p
spare = lambda: ctypes.c_void_p(libc.fopen(os.fsencode(other), b"r"))

def in_a_fork():
    if not (child := os.fork()):
        os._exit(len(data.read_bytes()))
    os.waitpid(child, 0)

ways = [data.read_bytes, in_a_fork, lambda: subprocess.run(["cat", data], stdout=subprocess.DEVNULL)]
ways += [lambda f=f: libc[f](name, 0) for f in ("open", "open64", "__open_2", "__open64_2")]
at = ("openat", "openat64", "__openat_2", "__openat64_2")
ways += [lambda f=f: libc[f](folder, data.name.encode(), 0) for f in at]
ways += [lambda f=f: libc[f](name, b"r") for f in ("fopen", "fopen64")]
ways += [lambda f=f: libc[f](name, b"r", spare()) for f in ("freopen", "freopen64")]
with simulated_latency([data], 0.1, data.parent) as latency:
    for count, way in enumerate(ways, start=1):
        way()
        assert latency.delayed_opens == count, count
    other.read_bytes()
    with latency.exempt():
        data.read_bytes()
    assert latency.delayed_opens == len(ways)
    os.umask(0)
    assert os.fstat(os.open(data.with_name("new"), os.O_CREAT, 0o641)).st_mode & 0o777 == 0o641
    assert not data.with_name("absent").exists() and libc.open(name + b"absent", 0) == -1
"""


def test_every_way_to_open_a_data_file_is_delayed_once_and_no_other_file_is(tmp_path):
    files = [tmp_path / "data", tmp_path / "other"]
    for file in files:
        file.write_text("x")
    subprocess.run([sys.executable, "-c", EVERY_WAY, *files], env=os.environ | preloading(), check=True)


def test_a_preset_of_generated_photos_does_not_go_with_data(photos):
    with pytest.raises(ValueError, match="make their own photos, so leave out --data"):
        hr.run("loader", {"data": photos}, preset="12mp")
