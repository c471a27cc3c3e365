"""The engine under sanitizers, and on emulated CPUs, gives what the scalar kernels give here."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

MUTATIONS = 60
SANITIZERS = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"


def need(program):
    return shutil.which(program, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}") or pytest.skip(
        f"{program} is not installed"
    )


def build(folder, flags, *settings):
    cmake, source = need("cmake"), Path(__file__).with_name("digest")
    subprocess.run(
        [cmake, "-S", source, "-B", folder, f"-DCMAKE_CXX_FLAGS={flags} -Werror", *settings], check=True
    )
    subprocess.run([cmake, "--build", folder, "--parallel", str(os.cpu_count())], check=True)
    return folder / "digest"


@pytest.fixture(scope="module")
def run(tmp_path_factory, jpeg):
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
        # Leak checking needs ptrace, which containers often forbid.
        environment = os.environ | {"HEADRACE_ISA": isa, "ASAN_OPTIONS": "detect_leaks=0"}
        arguments = [*command, str(MUTATIONS), *sorted(folder.iterdir())]
        name, *lines = subprocess.check_output(arguments, env=environment, text=True, timeout=600).split()
        return name, lines

    return run


@pytest.fixture(scope="module")
def release_build(tmp_path_factory):
    return build(tmp_path_factory.mktemp("release"), "-O2")


@pytest.fixture(scope="module")
def expected(run, release_build):
    _, lines = run(release_build, isa="scalar")
    assert "declined" not in lines[:: MUTATIONS + 1]
    assert 0.1 < lines.count("declined") / len(lines) < 0.9, "the damage should reach both outcomes"
    return lines


def test_damaged_files_and_indexes_cause_no_stray_access(tmp_path, run, expected):
    assert run(build(tmp_path, SANITIZERS))[1] == expected


@pytest.mark.may_skip  # There is nothing to emulate it from on Arm, where the next test runs AVX2 instead.
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 build")
def test_a_cpu_without_avx2_runs_the_scalar_kernels(run, release_build, expected):
    assert run(need("qemu-x86_64"), "-cpu", "Nehalem", release_build) == ("scalar", expected)


def test_the_kernels_of_the_other_architecture(tmp_path, run, expected):
    machine, isa = ("aarch64", "neon") if platform.machine() == "x86_64" else ("x86_64", "avx2")
    emulator, compiler = need(f"qemu-{machine}"), need(f"{machine}-linux-gnu-g++")
    target = [
        "-DCMAKE_SYSTEM_NAME=Linux",
        f"-DCMAKE_SYSTEM_PROCESSOR={machine}",
        f"-DCMAKE_CXX_COMPILER={compiler}",
    ]
    assert run(emulator, "-cpu", "max", build(tmp_path, "-O2 -static", *target)) == (isa, expected)
