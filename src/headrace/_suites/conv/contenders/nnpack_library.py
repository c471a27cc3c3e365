"""The C interface of the NNPACK that PyTorch's `libtorch_cpu.so` contains, as in its `nnpack.h`."""

import ctypes
import functools
from ctypes import POINTER, c_double, c_int, c_size_t, c_void_p
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from headrace._suites.conv.convolver import UnavailableError

ALGORITHMS = {"auto": 0, "ft-8x8": 1, "ft-16x16": 2, "wt-8x8": 3}
COMPUTE, PRECOMPUTE, REUSE = 1, 2, 3  # What the inference function does about the kernel transform.
IDENTITY = 0  # The activation.
UNSUPPORTED = range(20, 30)  # The statuses for valid arguments that it has no code for.


class Size(ctypes.Structure):
    _fields_ = [(name, c_size_t) for name in ("width", "height")]


class Padding(ctypes.Structure):
    _fields_ = [(name, c_size_t) for name in ("top", "right", "bottom", "left")]


class Profile(ctypes.Structure):
    _fields_ = [
        (name, c_double)
        for name in (
            "total",
            "input_transform",
            "kernel_transform",
            "output_transform",
            "block_multiplication",
        )
    ]


@functools.cache
def load() -> ctypes.CDLL:
    """Initialised, and without the seconds that importing torch takes."""
    spec = find_spec("torch")
    folder = Path(spec.origin).parent if spec and spec.origin else Path("torch")
    try:
        library = ctypes.CDLL(str(folder / "lib" / "libtorch_cpu.so"))
        # After the geometry: input, kernel, bias, output, workspace and its size, activation and its
        # parameters, thread pool, profile.
        rest: list[Any] = [*[c_void_p] * 5, POINTER(c_size_t), c_int, c_void_p, c_void_p, POINTER(Profile)]
        geometry: list[Any] = [c_size_t, c_size_t, Size, Padding, Size]
        library.nnp_convolution_output.argtypes = [c_int, c_size_t, *geometry, *rest]
        library.nnp_convolution_inference.argtypes = [c_int, c_int, *geometry, Size, *rest]
        library.pthreadpool_create.argtypes = [c_size_t]
        library.pthreadpool_create.restype = c_void_p
        library.pthreadpool_destroy.argtypes = [c_void_p]
        library.pthreadpool_destroy.restype = None
        status = library.nnp_initialize()
    except (OSError, AttributeError) as error:
        raise UnavailableError(f"this build of PyTorch does not export NNPACK: {error}") from None
    if status:
        raise UnavailableError(f"NNPACK does not support this CPU (status {status})")
    return library
