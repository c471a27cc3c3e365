"""A batch whose bytes are at hand, or are a read away."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.errors import SampleError
from headrace._loading.fetch.locations import Location
from headrace._loading.order import Draws


@dataclass(frozen=True)
class Fetched:
    """A batch before decoding. Everything goes by slot, which is a sample's place in the batch."""

    draws: Draws
    files: list[Location]
    """The images or videos, if they are wanted."""
    labels: NDArray[np.int64]
    key: Callable[[int], str]
    error: Callable[[int, str], SampleError]
    members: dict[str, list[Any]]
    causes: dict[int, str]
    """What is wrong with each slot that is already known to be bad."""
    member_bytes: int
