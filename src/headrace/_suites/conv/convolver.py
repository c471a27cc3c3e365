"""What a contender is given, and what it must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import numpy.typing as npt

from headrace._suites.conv.layers import Layer
from headrace._suites.conv.methods import Method

Floats = npt.NDArray[np.float32]

PHASES = ("input_transform", "kernel_transform", "block_multiplication", "output_transform")


class UnavailableError(Exception):
    """The library turned out not to run this case here. The case is skipped, with this message."""


@dataclass(frozen=True)
class ConvProblem:
    layer: Layer
    method: Method
    threads: int
    images: Floats
    """NCHW in shape. Its strides are channels-last if the method's layout is, and else contiguous."""
    weight: Floats
    bias: Floats


@dataclass(frozen=True)
class Shortcut:
    """A known way in which a library buys speed with accuracy. It is ranked with a caveat that says so."""

    cause: str
    error_bound: float
    """The relative L2 error past which its result is wrong all the same."""


class Convolver(ABC):
    """One library, set up for one problem. Only `run` is timed."""

    shortcut: ClassVar[Shortcut | None] = None

    def __init__(self, problem: ConvProblem) -> None:
        self.problem = problem

    @abstractmethod
    def run(self) -> None:
        """Convolve the whole batch."""

    @abstractmethod
    def output(self) -> Floats:
        """The result of the last run, NCHW in shape."""

    def phases(self) -> dict[str, float]:
        """The seconds of the last run in each of `PHASES`, if the library tells."""
        return {}

    def choice(self) -> str | None:
        """The algorithm that auto chose, if the library says."""
        return None

    def close(self) -> None:  # noqa: B027 (most have nothing to release)
        """End its threads, which would otherwise spin during the next case of this process."""
