"""The arguments that several transforms share, checked and put in one form."""

import enum
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

from headrace._arguments import real_numbers, whole_number
from headrace._loading._native import MAX_PIXELS, Filter, Size

# A name, torchvision's InterpolationMode, or one of Pillow's constants.
Interpolation = str | int | enum.Enum
Fill = float | Sequence[float] | None

MAX_SIDE = 65_535
_PILLOW_FILTERS = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))


class InterpolationMode(enum.Enum):
    """torchvision's names for the filters."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


def lengths(name: str, values: Any, least: int) -> tuple[int, ...]:
    """Counts of pixels, from a lone number, a sequence or an array."""
    given = values.tolist() if hasattr(values, "tolist") else values
    given = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    return tuple(whole_number(name, length, least, MAX_SIDE) for length in given)


def sides(size: int | Sequence[int], name: str = "size") -> tuple[int, ...]:
    found = lengths(name, size, 1)
    if len(found) not in (1, 2):
        raise ValueError(f"{name} must be one number or (height, width), not {size!r}")
    if found[0] * found[-1] > MAX_PIXELS:
        raise ValueError(f"{name} {size!r} is past the limit of {MAX_PIXELS} pixels")
    return found


def height_and_width(size: int | Sequence[int], name: str = "size") -> tuple[int, int]:
    found = sides(size, name)
    return found[0], found[-1]


def native_size(size: tuple[int, int]) -> Size:
    return Size(size[1], size[0])


def filter_name(
    interpolation: Interpolation,
    antialias: bool | None = True,
    allowed: Sequence[str] = tuple(Filter.__members__),
) -> str:
    value = interpolation.value if isinstance(interpolation, enum.Enum) else interpolation
    name = (
        _PILLOW_FILTERS.get(int(value), "")
        if isinstance(value, numbers.Integral)
        else str(value).lower().removesuffix("-exact")
    )
    if name not in allowed:
        raise ValueError(f"interpolation must be one of {', '.join(allowed)}, not {interpolation!r}")
    if antialias is False and name != "nearest":
        warnings.warn("antialias=False has no effect, as in torchvision on PIL images", stacklevel=3)
    return name


def warp_filter_name(interpolation: Interpolation) -> str:
    return filter_name(interpolation, allowed=("nearest", "bilinear", "bicubic"))


def bounds(name: str, pair: Sequence[float], *, zero: bool = False) -> tuple[float, float]:
    """`zero` allows it as the lower one."""
    low, high = real_numbers(name, pair, 2)
    if not 0 <= low <= high or high == 0 or (low == 0 and not zero):
        raise ValueError(f"{name} must be (low, high), positive and in that order, not {pair!r}")
    return low, high


def share(name: str, value: float) -> float:
    (number,) = real_numbers(name, value, 1)
    if not 0 <= number <= 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value!r}")
    return number


def per_channel(name: str, values: Fill) -> tuple[float, ...]:
    given = real_numbers(name, 0 if values is None else values, 1, 3)
    return given * (3 // len(given))


def concentration(alpha: float) -> float:
    """The parameter of a Dirichlet distribution."""
    (number,) = real_numbers("alpha", alpha, 1)
    if not 1e-6 <= number <= 1e6:
        raise ValueError(f"alpha must be from 1e-06 to 1e+06, not {alpha!r}")
    return number
