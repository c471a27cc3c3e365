"""The seam between deciding what to run and running it."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from headrace._harness.process import Launch
from headrace._harness.target import Target
from headrace._results.trial import Trial


@dataclass(frozen=True)
class TrialSpec:
    """All that is needed to run one trial, as plain data that could travel to another machine."""

    case: int
    """Its index in the run."""
    target: Target
    workload: dict[str, Any]
    knobs: dict[str, Any]
    launch: Launch
    quick: bool = False
    prepared: Any = None
    round: int = 0
    shown: dict[str, Any] = field(default_factory=dict)
    """The axes without their secrets. `workload` and `knobs` are for the trial alone."""
    deadline: float | None = None
    """By this machine's monotonic clock. A trial that passes it is ended, with an `OutOfTimeError`."""


class Executor(Protocol):
    """Runs trials on one host, one at a time."""

    def run(
        self, specs: Sequence[TrialSpec], on_start: Callable[[TrialSpec], None]
    ) -> Generator[tuple[TrialSpec, Trial], None, None]:
        """Run one round, and yield each spec once with its trial, however that went.

        Closing the generator ends whatever is still running.
        """
        ...


Task = Callable[[Executor], None]
"""Work whose trials all belong on one host."""
