"""A contender's own interpreter, which the variable `HEADRACE_PYTHON_<CONTENDER>` names."""

import os
from collections.abc import Iterable
from functools import cache

_SECONDS = 30
# Prints those of its arguments that cannot be imported. Before Python 3.11, `-P` is an error.
_LIST_ABSENT = """
import sys
from importlib.util import find_spec

for module in sys.argv[1:]:
    if not (find_spec(module.partition(".")[0]) and find_spec(module)):
        print(module)
"""


def variable(contender: str) -> str:
    return f"HEADRACE_PYTHON_{contender.upper().replace('-', '_')}"


def own_python(contender: str) -> str | None:
    """A path or a command. Links are not followed, since that would leave a virtual environment."""
    return os.path.expanduser(os.environ.get(variable(contender), "")) or None  # noqa: PTH111 (Path drops "./")


def lacks(contender: str, modules: Iterable[str]) -> str | None:
    """Why the contender's own interpreter cannot run it, if it has one that cannot."""
    if not (python := own_python(contender)):
        return None
    absent = _absent(python, tuple(modules))
    if absent is None:
        return f"{variable(contender)} names {python}, which does not run as Python 3.11 or newer"
    if absent:
        return f"needs {' and '.join(absent)} in {python}, which {variable(contender)} names"
    return None


@cache
def _absent(python: str, modules: tuple[str, ...]) -> list[str] | None:
    import subprocess  # Trials import this module too, and must not pay for that.

    command = [python, "-P", "-c", _LIST_ABSENT, *modules]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return None
    return [module for module in modules if module in done.stdout.split()]
