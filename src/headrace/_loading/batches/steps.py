"""A step is what an epoch gives each time that it moves on."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from headrace._loading.errors import SampleError
from headrace._loading.order.state import Position

Batch = TypeVar("Batch", covariant=True)


@dataclass(frozen=True, slots=True)
class Step(Generic[Batch]):
    """A batch, or the error in its place, or neither if it was skipped whole."""

    after: Position
    batch: Batch | None = None
    size: int = 0
    error: SampleError | None = None
