"""The work of a pipeline, which is the same in every library."""

import random
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

if TYPE_CHECKING:  # Planning does without NumPy.
    from numpy.typing import NDArray

Shape = Literal["map", "map-and-batch", "interleave"]
Setting = int | Literal["auto"]

BATCH = 16
CYCLE_LENGTH = 10

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class PipelineConfig:
    shape: Shape
    row: "NDArray[Any]"
    column: "NDArray[Any]"
    sleep_ms: tuple[float, float]
    parallelism: Setting
    buffer_size: Setting

    def product(self) -> "NDArray[Any]":
        result: NDArray[Any] = self.row.dot(self.column)  # `dot` releases the GIL.
        return result

    def sleep(self, value: _Value) -> _Value:
        time.sleep(random.uniform(*self.sleep_ms) / 1000)
        return value


def products_per_element(shape: Shape) -> int:
    return BATCH if shape == "map-and-batch" else 1
