"""The engine under sanitizers, and on emulated CPUs, gives what the scalar kernels give here."""

import platform
from pathlib import Path

import pytest

MUTATIONS = 60
SOURCE = Path(__file__).with_name("digest")


@pytest.fixture(scope="module")
def run(tmp_path_factory, jpeg, native):
    """Runs a build of `digest` on the same files. Returns its instruction set and its lines."""
    folder = tmp_path_factory.mktemp("jpegs")
    for i, sampling in enumerate(["4:4:4", "4:2:2", "4:2:0", "4:4:0", "grey"] * 3):
        options = {
            "quality": [100, 60, 90][i % 3],
            "optimize": i % 2,
            "restart_marker_blocks": [0, 0, 3][i // 5],
        }
        (folder / f"{i}.jpg").write_bytes(jpeg(17 + 13 * i, 70 - 4 * i, sampling, i, **options))

    def run(*command, isa=""):
        name, *lines = native.output(*command, str(MUTATIONS), *sorted(folder.iterdir()), isa=isa)
        return name, lines

    return run


@pytest.fixture(scope="module")
def release_build(native):
    return native.build(SOURCE, "-O2")


@pytest.fixture(scope="module")
def expected(run, release_build):
    _, lines = run(release_build, isa="scalar")
    assert "declined" not in lines[:: MUTATIONS + 1]
    assert 0.1 < lines.count("declined") / len(lines) < 0.9, "the damage should reach both outcomes"
    return lines


def test_damaged_files_and_indexes_cause_no_stray_access(native, run, expected):
    assert run(native.build(SOURCE, native.SANITIZERS))[1] == expected


@pytest.mark.may_skip  # There is nothing to emulate it from on Arm, where the next test runs AVX2 instead.
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 build")
def test_a_cpu_without_avx2_runs_the_scalar_kernels(native, run, release_build, expected):
    assert run(native.need("qemu-x86_64"), "-cpu", "Nehalem", release_build) == ("scalar", expected)


def test_the_kernels_of_the_other_architecture(native, run, expected):
    emulator, program = native.cross_build(SOURCE)
    assert run(*emulator, program) == ("neon" if platform.machine() == "x86_64" else "avx2", expected)
