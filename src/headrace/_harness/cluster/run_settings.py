"""What an agent is told once, before any work: the run's settings, and the user's code.

The code goes in this message, since every client of the scheduler can see what Dask uploads.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from headrace._harness.environment import named_variables, worker_environment
from headrace._harness.process import WorkerOptions
from headrace._harness.sources import gather
from headrace._harness.target import Target
from headrace._results.trial import Record

_SETTINGS = "HEADRACE_"
_HOSTS_OWN = {"HEADRACE_HOST", "HEADRACE_RUNS"}


class RunSettings(Record):
    """The options for workers and the user's files, as they travel to each host."""

    timeout: float
    verbose: bool
    env: dict[str, str]
    """Those of `--env`, and Headrace's own settings. The others say where things are, and so are a host's."""
    folder: str
    """Where the command was given."""
    sources: dict[str, str]
    """By their path in the target's folder, with each byte as one character."""

    @classmethod
    def of(
        cls, target: Target, timeout: float, env: Iterable[str], verbose: bool, folder: str | None = None
    ) -> Self:
        settings = {name: value for name, value in os.environ.items() if _is_setting(name)}
        return cls(
            timeout=timeout,
            verbose=verbose,
            env=settings | named_variables(env),
            folder=folder or str(Path.cwd()),
            sources={name: content.decode("latin-1") for name, content in gather(target).items()},
        )

    def options(self) -> WorkerOptions:
        """The options for workers on this host: its own environment, with the run's variables on top."""
        own = {name: value for name, value in worker_environment().items() if not _is_setting(name)}
        folder = self.folder if os.access(self.folder, os.X_OK) else None
        return WorkerOptions(self.timeout, own | self.env, self.verbose, folder=folder)


def _is_setting(name: str) -> bool:
    return name.startswith(_SETTINGS) and name not in _HOSTS_OWN
