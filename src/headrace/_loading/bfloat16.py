"""Arrays of bfloat16, a type that NumPy lacks.

They have the dtype of the ml_dtypes package. Without that package they have an opaque one, which can be
moved and handed to PyTorch, and which no arithmetic takes for a number.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

_OPAQUE = np.dtype([("bfloat16", "V2")])


@cache
def dtype() -> np.dtype[Any]:
    """The native module asks for it too."""
    return np.dtype(import_module("ml_dtypes").bfloat16) if find_spec("ml_dtypes") else _OPAQUE


def is_bfloat16(given: np.dtype[Any]) -> bool:
    return given.kind == "V" and given == dtype()


def refuse_opaque(value: object) -> None:
    """Call it on what a user is to get as it is: an array, or a list or batch that holds arrays."""
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple | list):
        for each in value[:1] if isinstance(value, list) else value:  # A list's items are alike.
            refuse_opaque(each)
    elif isinstance(value, np.ndarray) and value.dtype.kind == "V" and value.dtype == _OPAQUE:
        raise ImportError(
            'ToDtype("bfloat16") cannot give a NumPy array, since NumPy has no bfloat16. Run '
            '`pip install ml_dtypes`, give the loader output="torch", or use ToDtype("float16")'
        )
