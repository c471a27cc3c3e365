"""What a hook or a trial can ask of the process that started the run."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from headrace._harness import messages

ask: Callable[[messages.Message], messages.Message | None] | None = None
"""Set in a worker."""


def user_environment() -> dict[str, str]:
    """All variables of the shell that started the run, for a program that expects them. Trials inherit few.

    From this call on, their values are masked in what the hook or trial says and prints.
    """
    reply = _ask(messages.EnvironmentWanted(), "user_environment")
    assert isinstance(reply, messages.Environment)
    variables = {**reply.variables, **os.environ}
    if not (os.path.exists(folder := variables.get("PWD", "")) and Path.cwd().samefile(folder)):  # noqa: PTH110
        variables["PWD"] = str(Path.cwd())
    return variables


def read_cases(path: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """The cases of any result file that `load` reads, for a hook or a trial. A bad file raises ValueError.

    Each has `benchmark`, `params`, `status`, `reason`, `metrics`, and its headline's `measurement` and
    `samples`. Unlike `load`, this imports nothing, so it is quick and works in any interpreter.
    """
    reply = _ask(messages.CasesWanted(str(Path(path).absolute())), "read_cases")
    if isinstance(reply, messages.Refused):
        raise ValueError(reply.reason)
    assert isinstance(reply, messages.CasesRead)
    return reply.cases


def _ask(question: messages.Message, caller: str) -> messages.Message:
    if ask is None:
        raise RuntimeError(f"hr.{caller} works only within a benchmark's hooks and trials")
    if (reply := ask(question)) is None:
        raise SystemExit("the run has ended")
    return reply
