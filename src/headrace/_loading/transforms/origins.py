"""What is kept of another library's step: the object itself, and where the engine cannot stand in for it."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


class Place(enum.Enum):
    """What a step is given where it stands in its pipeline."""

    PIL = "a PIL image"
    LEVELS = "a uint8 tensor"
    FLOATS = "a tensor of floats"


@dataclass(frozen=True, eq=False)
class Origin:
    """The step that native steps were converted from. It runs in their stead wherever they would differ."""

    step: Any
    objections: Mapping[enum.Enum, str] = field(default_factory=dict)
    """Why they would differ, by `Place` or by the `Wrapper` of the image."""


class NoEquivalentError(ValueError):
    """Says why a step has to run as it is."""


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def is_a(step: object, *prefixes: str) -> bool:
    """Whether its class or a base has a qualified name that starts so. The library need not be imported."""
    return any(class_name(base).startswith(prefixes) for base in type(step).__mro__)


def step_name(step: object) -> str:
    return str(getattr(step, "__name__", type(step).__name__))


def origin_of(step: object) -> Origin | None:
    found = getattr(step, "_origin", None)
    return found if isinstance(found, Origin) else None
