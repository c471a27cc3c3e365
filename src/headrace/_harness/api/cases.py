"""`Case`: what a benchmark's `cases` hook yields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Case:
    """One case of a benchmark that lists its own; see `Benchmark.cases`.

    Its trials get all three mappings as arguments. A name that the function does not declare goes to its
    `**` parameter, and its value must be one that JSON can hold.
    """

    workload: Mapping[str, Any] = field(default_factory=dict)
    knobs: Mapping[str, Any] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    """What its trials need besides. It is no part of the case's name, and is not stored."""
    problem: str | None = None
    """What the project lacks for it, such as a program. That is bad input, unless the other side of `ab`
    has it: the case then fails on this side."""
