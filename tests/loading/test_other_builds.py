"""The engine under sanitizers, and on emulated CPUs, gives what the scalar kernels give here."""

import os
import platform
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest

MUTATIONS = 60
SOURCE = Path(__file__).with_name("digest")
X86 = platform.machine() == "x86_64"


@pytest.fixture(scope="module")
def run(tmp_path_factory, jpeg, native):
    """Runs a build of `digest` on the same files. Returns its instruction set and its lines."""
    folder = tmp_path_factory.mktemp("images")
    for i, sampling in enumerate(["4:4:4", "4:2:2", "4:2:0", "4:4:0", "grey"] * 3):
        options = {
            "quality": [100, 60, 90][i % 3],
            "optimize": i % 2,
            "restart_marker_blocks": [0, 0, 3][i // 5],
        }
        (folder / f"{i}.jpg").write_bytes(jpeg(17 + 13 * i, 70 - 4 * i, sampling, i, **options))
    for i, sampling in enumerate(["4:4:4", "4:2:0", "grey", "4:2:2"]):
        options = {"quality": 100 - 15 * i, "progressive": i < 3, "restart_marker_blocks": i // 2 * 3}
        (folder / f"{i}.multiscan").write_bytes(jpeg(50 + 110 * i, 40 - 7 * i, sampling, i, **options))
    random = np.random.default_rng(0)
    for i, strategy in enumerate(
        [zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_RLE, zlib.Z_HUFFMAN_ONLY] * 2
    ):
        width, height, channels = 5 + 9 * i, 40 - 4 * i, 1 + (i + i // 4) % 4
        rows = random.geometric(0.4, (height, 1 + width * channels)).astype(np.uint8)
        rows[:, 0] = np.arange(height) % 5  # Each of the filters.
        packer = zlib.compressobj(level=i and 6, strategy=strategy)
        stream = packer.compress(rows.tobytes()) + packer.flush()
        header = width.to_bytes(4) + height.to_bytes(4) + bytes([8, [0, 4, 2, 6][channels - 1], 0, 0, 0])
        chunks = [b"IHDR" + header, b"IDAT" + stream, b"IEND"]
        framed = b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
        (folder / f"{i}.png").write_bytes(b"\x89PNG\r\n\x1a\n" + framed)

    def run(*command, isa="", mutations=MUTATIONS):
        name, *lines = native.output(*command, str(mutations), *sorted(folder.iterdir()), isa=isa)
        return name, lines

    return run


@pytest.fixture(scope="module")
def release_build(native):
    # qemu and many CPUs lack AVX-512. Without its flags, plain C++ stands in for it, at the same width.
    return native.build(SOURCE, "-O2", "-DFLAGS_avx512_pixels=-O0;-Wno-psabi")


@pytest.fixture(scope="module")
def expected(run, release_build):
    _, lines = run(release_build, isa="scalar")
    assert "declined" not in lines[:: MUTATIONS + 1]
    assert 0.1 < lines.count("declined") / len(lines) < 0.9, "the damage should reach both outcomes"
    return lines


def first_mutations(lines, count):
    """The lines of each whole file and of its first `count` damaged copies."""
    return [line for i, line in enumerate(lines) if i % (MUTATIONS + 1) <= count]


def test_damaged_files_and_indexes_cause_no_stray_access(native, run, expected):
    program = native.build(SOURCE, native.SANITIZERS, native.IDLE_SCALAR)
    best, lines = run(program)
    assert lines == expected
    if best == "avx512":
        assert run(program, isa="avx2") == ("avx2", expected)


@pytest.mark.may_skip
@pytest.mark.skipif(not X86, reason="needs an x86 build")
def test_the_kernels_at_the_width_of_avx512(run, release_build, expected):
    few = 1  # The stand-in is slow.
    assert run(release_build, isa="stand-in", mutations=few) == ("avx512", first_mutations(expected, few))


@pytest.mark.may_skip  # There is nothing to emulate it from on Arm, where the next test runs AVX2 instead.
@pytest.mark.skipif(not X86, reason="needs an x86 build")
def test_a_cpu_without_avx2_runs_the_scalar_kernels(native, run, release_build, expected):
    emulator, few = [native.need("qemu-x86_64"), "-cpu", "Nehalem"], 8  # `expected` is from the same code.
    assert run(*emulator, release_build, mutations=few) == ("scalar", first_mutations(expected, few))


def test_the_kernels_of_the_other_architecture(native, run, expected):
    emulator, program = native.cross_build(SOURCE, native.IDLE_SCALAR)
    other = "neon" if X86 else "avx2"
    assert run(*emulator, program) == (other, expected)
    kernels = native.kernels_run(program, f"{other.title()}Tag")
    assert kernels
    assert [name for name, ran in kernels.items() if not ran] == []


@pytest.fixture(scope="module")
def stress(tmp_path_factory, jpeg, native, release_build):
    """Runs a part of `stress`, which is built with ThreadSanitizer."""
    native.make(release_build.parent, "stress")
    folder = tmp_path_factory.mktemp("stress")
    files = [jpeg(20 + 15 * i, 24, ["4:4:4", "4:2:0", "grey"][i % 3], i) for i in range(7)]
    (folder / "images").mkdir()
    for i, content in enumerate([*files, files[0][:-40], b"", b"a", b"b", b"c"]):
        (folder / "images" / str(i)).write_bytes(content)

    def run(part):
        command = [*native.fixed_addresses(), release_build.parent / "stress/stress", part, "24", folder]
        environment = os.environ | {"TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0"}
        environment["HEADRACE_ISA"] = "avx2" if X86 else ""  # Not this build's stand-in for AVX-512.
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        return done.returncode, done.stderr

    return run


@pytest.mark.parametrize("part", ["rings", "pools", "thread_pools"])
def test_threads_do_not_race(stress, part):
    assert stress(part) == (0, "")


def test_a_race_would_be_noticed(stress):
    assert "ThreadSanitizer: data race" in stress("race")[1]
