"""`Case`: what a benchmark's `cases` hook yields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Case:
    """One case of a benchmark that lists its own; see `Benchmark.cases`.

    Its trials get all three mappings as arguments. A name that the function does not declare goes to its
    `**` parameter, and its value must be one that JSON can hold. A declared axis that the case leaves out
    gets its first value, and is not stored.
    """

    workload: Mapping[str, Any] = field(default_factory=dict)
    """The axes that change the work."""
    knobs: Mapping[str, Any] = field(default_factory=dict)
    """The axes that change only how the work is done."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further values for its trials. They are not stored, but `--resume` refuses once they have changed."""
    problem: str | None = None
    """What the project lacks for it, such as a program. That is bad input, unless the other side of `ab`
    has it: the case then fails on this side."""
