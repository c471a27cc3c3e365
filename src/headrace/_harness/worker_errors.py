"""Why a request to a worker got no reply, in words that tell the user where to look."""

import os
import re
import signal
from pathlib import Path
from typing import Literal

from headrace._harness.worker_text import KEPT_OUTPUT


class WorkerError(Exception):
    """A request got no answer: the benchmark raised, or the worker died or fell silent."""

    def __init__(self, status: Literal["failed", "timeout"], reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.detail = detail[-KEPT_OUTPUT:] or None


class OutOfTimeError(Exception):
    """A tuning's budget has ended, which is no fault of the trial's."""


def death_error(status: int | None, output: str) -> WorkerError:
    """The error for a worker that ended with this exit status, having printed `output`."""
    if status is not None and status < 0:
        name = signal.Signals(-status).name if -status in set(signal.Signals) else f"signal {-status}"
        hint = "; it may have run out of memory" if status == -signal.SIGKILL else ""
        return WorkerError("failed", f"crashed with {name}{_place(output)}{hint}", output)
    how = "" if status is None else f" with status {status}"
    last_line = f": {output.splitlines()[-1][-200:]}" if output else ""
    return WorkerError("failed", f"exited{how} before it had finished{last_line}", output)


def timeout_error(timeout: float, output: str) -> WorkerError:
    """The error for a worker that fell silent. `output` ends with its stack, if it could print that."""
    reason = f"no progress for {timeout:g} s{_place(output)}; if it is only slow, raise --timeout"
    return WorkerError("timeout", reason, output)


def _place(output: str) -> str:
    """The user's file and line, such as " (bench.py:12)", from the last stack that faulthandler printed."""
    stacks = re.split(r"(?:Stack|Current thread \S+).*\(most recent call first\):", output)[1:]
    frames = re.findall(r'File "([^"<]+)", line (\d+)', stacks[-1]) if stacks else []
    ours = (str(Path(os.__file__).parent), str(Path(__file__).parent))
    return next((f" ({Path(file).name}:{line})" for file, line in frames if not file.startswith(ours)), "")
