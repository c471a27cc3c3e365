"""Each target on its seeds and on a fixed number of seeded mutations."""

import re
import subprocess

import campaign
import pytest
import tar_walk
from hypothesis import given, settings
from hypothesis import strategies as st
from seeds import SEEDS, write_seeds

RUNS = {"jpeg": 6000, "seek_index": 3000, "index_cache": 300, "inflate": 3000, "png": 3000, "columns": 2000}
RUNS |= {"multiscan": 3000, "multiscan_index": 2000}
TARS = list(SEEDS["tar_walk"]())


@pytest.fixture(scope="module")
def program(native):
    compiler = f"-DCMAKE_CXX_COMPILER={native.need('clang++')}"
    return native.build(campaign.HERE, native.SANITIZERS, compiler, campaign.PLAIN_SCALAR)


@pytest.mark.parametrize("target", [name for name in SEEDS if name != "tar_walk"])
def test_a_native_parser(native, program, target, tmp_path):
    write_seeds(target, tmp_path)
    runs = RUNS.get(target, 10_000)
    command = [*native.fixed_addresses(), program, f"--target={target}", ".", "-seed=1", f"-runs={runs}"]
    done = subprocess.run(command, cwd=tmp_path, env=campaign.ENVIRONMENT, capture_output=True, timeout=600)
    report = done.stderr.decode(errors="replace")
    assert done.returncode == 0, report[-5000:]
    first, last = map(int, re.findall(r"(?:INITED|DONE) +cov: \d+ ft: (\d+)", report))
    assert last > first, "the mutations should reach something that the seeds do not"


@settings(max_examples=400)
@given(st.sampled_from(TARS), st.data())
def test_the_tar_walkers(seed, data):
    damaged = bytearray(seed)
    # A header's name, size, kind, and the ends of its fields. In a pax block, the start is its first record.
    fields = st.sampled_from([0, 1, 2, 3, 4, 5, 99, 124, 131, 132, 133, 134, 156, 157, 257, 345, 482])
    changes = st.tuples(
        st.integers(0, len(seed) // 512 - 1), fields, st.sampled_from(b"\0 ./=\n01257gxLKS\x80")
    )
    for block, at, value in data.draw(st.lists(changes, max_size=3)):
        damaged[512 * block + at] = value
    tar_walk.check(bytes(damaged[: data.draw(st.none() | st.integers(0, len(seed)))]))
