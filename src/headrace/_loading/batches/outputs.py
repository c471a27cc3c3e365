"""Handing a batch's arrays to a framework, through DLPack and so without a copy."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from headrace._loading.bfloat16 import is_bfloat16
from headrace._loading.pixels.views import BySample, ByView

Output = Literal["numpy", "torch", "tensorflow", "jax"]
Converter = Callable[[NDArray[Any]], Any]

_ALIGNMENT = 64  # TensorFlow aborts on less, and JAX copies.
_WHOLE_IN_FLOAT32 = 2**24  # Past this, neighbouring whole numbers become one.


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
    """The tuple or dictionary with its arrays of numbers converted. Text, dates and cells' lists stay."""

    def one(name: object, value: Any) -> Any:
        try:
            return _converted_field(value, convert)
        except OverflowError as error:
            place = f"column {name!r}" if isinstance(batch, dict) else f"field {name} of the batch"
            raise ValueError(f"{place} {error}") from None

    if isinstance(batch, dict):
        return {name: one(name, value) for name, value in batch.items()}
    return tuple(one(place, value) for place, value in enumerate(batch))


def _converted_field(value: Any, convert: Converter) -> Any:
    """As a nested function that calls itself, it would be a cycle that keeps its batch alive."""
    if isinstance(value, ByView | BySample):
        return [_converted_field(each, convert) for each in value]
    return convert(value) if _holds_numbers(value) else value


def _holds_numbers(value: object) -> bool:
    return isinstance(value, np.ndarray) and (value.dtype.kind in "biuf" or is_bfloat16(value.dtype))


def share(output: str, array: NDArray[Any]) -> Any:
    """The framework's view of the array, which keeps the array alive."""
    if output == "numpy":
        return array
    framework = import_module(output)
    if is_bfloat16(array.dtype):
        return _share_bfloat16(output, framework, array)
    if output == "torch":
        return framework.from_dlpack(array)
    if output == "jax":
        return framework.dlpack.from_dlpack(_aligned(_narrowed(array, framework)))
    return framework.experimental.dlpack.from_dlpack(_aligned(array).__dlpack__())


def _share_bfloat16(output: str, framework: ModuleType, array: NDArray[Any]) -> Any:
    """NumPy does not export it through DLPack. Each of these ways keeps the memory too."""
    if output == "jax":
        return framework.device_put(
            _aligned(array), framework.local_devices(backend="cpu")[0], may_alias=True
        )
    bits = share(output, array.view(np.int16))
    if output == "torch":
        return bits.view(framework.bfloat16)
    with framework.device(bits.device):
        return framework.bitcast(bits, framework.bfloat16)


def _narrowed(array: NDArray[Any], jax: ModuleType) -> NDArray[Any]:
    """JAX has 32 bits unless it is told otherwise. That may round a fraction, and must do no more."""
    if (dtype := jax.dtypes.canonicalize_dtype(array.dtype)) == array.dtype:
        return array
    with np.errstate(over="ignore", under="ignore"):
        narrow = array.astype(dtype)
    spoilt = narrow != array
    if array.dtype.kind == "f":
        spoilt &= (np.abs(array) > _WHOLE_IN_FLOAT32) | (narrow == 0)
    if spoilt.any():
        raise OverflowError(
            f"has {array[spoilt][0]}, which JAX's {dtype} would turn into {narrow[spoilt][0].item()}; "
            'call jax.config.update("jax_enable_x64", True) first, or use output="numpy"'
        )
    return narrow


def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    """The native workers' images already are. Labels are small, and may have to move."""
    if array.flags.c_contiguous and array.ctypes.data % _ALIGNMENT == 0:
        return array
    raw = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    moved = np.ndarray(array.shape, array.dtype, raw, -raw.ctypes.data % _ALIGNMENT)
    moved[...] = array
    return moved
