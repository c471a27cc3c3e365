"""How far a model's outputs are from the reference, and how far they may be."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

Outputs = Sequence[npt.NDArray[Any]]

_LEAST_BOUND, _GREATEST_BOUND = 1e-4, 1e-2
_MARGIN = 100  # About what Winograd's algorithm may lose beside a direct convolution.


def joined(parts: Sequence[Outputs]) -> Outputs:
    """The outputs of a batch, from those of its parts."""
    return parts[0] if len(parts) == 1 else [np.concatenate(each) for each in zip(*parts, strict=True)]


def relative_error(outputs: Outputs, expected: Outputs) -> float:
    """The relative L2 error of the worst output. Infinite if a shape differs or a value is not finite."""
    if [output.shape for output in outputs] != [output.shape for output in expected]:
        return math.inf
    errors = [
        np.linalg.norm(np.subtract(one, other, dtype=np.float64)) / (np.linalg.norm(other) or 1)
        for one, other in zip(outputs, expected, strict=True)
    ]
    return float(max(errors)) if np.isfinite(errors).all() else math.inf


def error_bound(rounding: float) -> float:
    """The error past which a result is wrong, for a model on which plain float32 has the error `rounding`."""
    return min(max(_LEAST_BOUND, _MARGIN * rounding), _GREATEST_BOUND)


def fault_in(outputs: Outputs, expected: Outputs, bound: float) -> str | None:
    """What is wrong with the outputs, if anything."""
    shapes, right = ([output.shape for output in each] for each in (outputs, expected))
    if shapes != right:
        return f"its outputs have the shapes {shapes}, not {right}"
    if not math.isfinite(error := relative_error(outputs, expected)):
        return "its output is not finite"
    return f"its relative error of {error:.1e} is past the bound of {bound:.0e}" if error > bound else None
