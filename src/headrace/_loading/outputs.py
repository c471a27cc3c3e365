"""Handing a batch's arrays to a framework, through DLPack and so without a copy."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

Output = Literal["numpy", "torch", "tensorflow", "jax"]
Converter = Callable[[NDArray[Any]], Any]

_ALIGNMENT = 64  # TensorFlow aborts on less, and JAX copies.


def converter(output: str) -> Converter | None:
    """None for NumPy. Imports the framework at once, so that a missing one is an error before any epoch."""
    if output not in get_args(Output):
        raise ValueError(f"output must be one of {', '.join(get_args(Output))}, not {output!r}")
    try:
        import_module(output)
    except ModuleNotFoundError as error:
        if error.name != output:
            raise
        raise ImportError(f"output={output!r} needs {output}: run `pip install {output}`") from error
    return None if output == "numpy" else partial(share, output)


def converted(batch: Any, convert: Converter) -> Any:
    """The tuple or dictionary with its arrays of numbers converted. Text, dates and lists stay."""

    def one(value: Any) -> Any:
        return convert(value) if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" else value

    return {name: one(v) for name, v in batch.items()} if isinstance(batch, dict) else tuple(map(one, batch))


def share(output: str, array: NDArray[Any]) -> Any:
    """The framework's view of the array, which keeps the array alive."""
    if output == "numpy":
        return array
    framework = import_module(output)
    if output == "torch":
        return framework.from_dlpack(array)
    if output == "jax":
        return framework.dlpack.from_dlpack(_aligned(array))
    return framework.experimental.dlpack.from_dlpack(_aligned(array).__dlpack__())


def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    """The native workers' images already are. Labels are small, and may have to move."""
    if array.flags.c_contiguous and array.ctypes.data % _ALIGNMENT == 0:
        return array
    raw = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    moved = np.ndarray(array.shape, array.dtype, raw, -raw.ctypes.data % _ALIGNMENT)
    moved[...] = array
    return moved
