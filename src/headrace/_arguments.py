"""Checks of the numbers that users pass to the engines."""

import math
import numbers
import operator
import sys
from typing import Any

from headrace._sizes import parse_size


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    """`value` as an int. Raises TypeError or ValueError with `name` in the message."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = operator.index(value)
    if number < least or (most is not None and number > most):
        allowed = f"at least {least}" if most is None else f"between {least} and {most}"
        raise ValueError(f"{name} must be {allowed}, not {number}")
    return number


def real_numbers(name: str, values: Any, *counts: int) -> tuple[float, ...]:
    """`values` as finite floats, as many as one of `counts`. A lone number counts as one value."""
    items = values.tolist() if hasattr(values, "tolist") else values
    items = items if isinstance(items, list | tuple) else [items]
    if not all(isinstance(item, numbers.Real) for item in items):
        raise TypeError(f"{name} must be made of numbers, not {values!r}")
    if len(items) not in counts or not all(map(math.isfinite, items)):
        raise ValueError(f"{name} must be {' or '.join(map(str, counts))} finite number(s), not {values!r}")
    return tuple(map(float, items))


def byte_count(name: str, value: Any, most: int | None = sys.maxsize) -> int:
    """A number of bytes, or a text such as "8GB" or "512 MiB"."""
    if isinstance(value, str):
        size = int(value) if value.strip().isdecimal() else parse_size(value)
        if size is None:
            raise ValueError(f'{name} must be a size such as "8GB" or "512MiB", not {value!r}')
        value = size
    if isinstance(value, float):
        value = int(real_numbers(name, value, 1)[0])
    return whole_number(name, value, 0, most)
