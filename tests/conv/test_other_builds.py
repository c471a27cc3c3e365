"""The engine is right under sanitizers, with any blocking, and with kernels that this CPU cannot run."""

import platform
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("check")
BOUNDS = [3e-6, 3e-6, 3e-5, 3e-5, 3e-6, 3e-6, 3e-6]  # Direct, three Winograds, two Fouriers and pooling.
X86 = platform.machine() == "x86_64"


def check(native, *command, shape):
    width, panel, *errors = map(float, native.output(*command))
    assert (width, panel) == shape
    assert [0 < error < bound for error, bound in zip(errors, BOUNDS, strict=True)] == [True] * 7, errors


@pytest.fixture(scope="module")
def sanitized(native):
    # qemu and many CPUs lack AVX-512. Without its flag the compiler builds 16 lanes from narrower vectors.
    # The unrolled kernels take far longer to optimise than these few layers take to run.
    return native.build(SOURCE, f"{native.SANITIZERS} -O0", native.IDLE_SCALAR, "-DFLAGS_avx512=-Wno-psabi")


def test_no_layer_or_blocking_causes_a_stray_access(native, sanitized):
    check(native, sanitized, "avx2" if X86 else "neon", "40", shape=(8, 16) if X86 else (4, 16))


@pytest.mark.may_skip
@pytest.mark.skipif(not X86, reason="needs an x86 build")
def test_the_kernels_at_the_width_of_avx512(native, sanitized):
    check(native, sanitized, "avx512", "15", shape=(16, 64))


def test_the_kernels_of_the_other_architecture(native):
    emulator, program = native.cross_build(SOURCE)
    other, shape = ("neon", (4, 16)) if X86 else ("avx2", (8, 16))
    check(native, *emulator, program, other, "8", "scalar", shape=shape)
    kernels = native.kernels_run(program, f"{other.title()}Tag")
    assert kernels
    assert [name for name, ran in kernels.items() if not ran] == []
