"""What a contender is given, and what it must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from headrace._suites.model.accuracy import Outputs
from headrace._suites.model.images import Floats
from headrace._suites.model.layers import Step
from headrace._suites.model.staged import Staged

WHOLE = "takes the batch whole"
SPLIT = "gives each thread one image at a time, which was faster than the batch whole"


@dataclass(frozen=True)
class Problem:
    model: Staged
    images: Floats
    """Contiguous NCHW. A contender may put them in its own layout beforehand."""
    threads: int
    progress: Callable[[], None]
    """Holds off the timeout."""

    @property
    def can_split(self) -> bool:
        """Whether a runtime may take the images one by one, from the ONNX file for a batch of one."""
        return len(self.images) > 1 and self.model.images_apart and 1 in self.model.onnx


class Runner(ABC):
    """One library with one model. Its constructor does only what a user would have done already."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def set_up(self) -> None:
        """Optimise or compile the model. With what the first run takes longer, this is the set-up time."""

    @abstractmethod
    def run(self) -> None:
        """Take the whole batch through the model. Only this is timed."""

    @abstractmethod
    def outputs(self) -> Outputs:
        """The results of the last run."""

    @abstractmethod
    def profile(self, runs: int) -> list[Step]:
        """The steps of some further runs. Only their proportions count, and nothing is run afterwards."""

    @abstractmethod
    def close(self) -> None:
        """Free its memory and end its threads, for the next case of this process."""


@dataclass(frozen=True)
class Way:
    """One way to set a library up. The fastest of a library's ways that is right is the one that races."""

    description: str
    runner: Callable[[], Runner]
    is_fallback: bool = False
    """Tried only if no earlier way was right."""
