"""Checking values against annotations where pydantic cannot be imported, as in a worker."""

from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Any, Literal, get_args, get_origin


def fits(value: Any, annotation: Any) -> bool:
    """Whether the value has the annotated type. A bool is no number, and a text no sequence."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return any(fits(value, option) for option in arguments)
    if origin is Literal:
        return value in arguments
    if origin in (list, Sequence):
        return isinstance(value, list | tuple) and all(fits(item, arguments[0]) for item in value)
    if origin in (dict, Mapping):
        return isinstance(value, Mapping) and all(
            fits(key, arguments[0]) and fits(item, arguments[1]) for key, item in value.items()
        )
    if annotation is Any:
        return True
    if isinstance(value, bool):
        return annotation is bool
    return isinstance(value, int | float if annotation is float else annotation)
