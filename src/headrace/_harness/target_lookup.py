"""Making a `Target` of what the user typed, or of a benchmark that this process has imported."""

import difflib
import secrets
import sys
from collections.abc import Mapping
from pathlib import Path

from headrace._harness.api.benchmark import Benchmark, is_from_cell
from headrace._harness.target import Target
from headrace._results.errors import InputError

_SESSION = f"<session {secrets.token_hex(4)}>"


def parse_target(text: str, suites: Mapping[str, str]) -> Target:
    """Read `SUITE` or `file.py`, either with an optional `::name`."""
    place, _, name = text.partition("::")
    if place in suites:
        return Target(text, suites[place], name=name or None)
    if not place.endswith(".py"):
        close = difflib.get_close_matches(place, suites, 1)
        hint = f"did you mean {close[0]}?" if close else f"give a suite ({', '.join(suites)}) or a FILE.py"
        raise InputError(f"{place}: no such target; {hint}")
    path = Path(place).resolve()
    if not path.is_file():
        raise InputError(f"{place}: no such file")
    return Target(text, path.name, str(path.parent), name or None)


def is_interactive(benchmark: Benchmark) -> bool:
    """Whether it, or one of its hooks, was defined in a notebook's cell or at a prompt."""
    hooks = (hook for hooks in benchmark._hooks.values() for hook in hooks)
    return any(map(is_from_cell, (benchmark._function, *hooks)))


def interactive_target(benchmark: Benchmark, snapshot: str) -> Target:
    """A target that is named after the notebook.

    Where no notebook is known it is named after this process, so that its runs join nobody else's series.
    """
    namespace = vars(sys.modules["__main__"])
    notebook = Path(namespace.get("__vsc_ipynb_file__") or namespace.get("__session__") or "")
    if notebook.suffix != ".ipynb":
        notebook = Path(_SESSION)
    elif not notebook.is_absolute():  # It is relative to the server's folder, and kernels start beside it.
        notebook = Path(namespace.get("_dh", [""])[0], notebook.name)
    folder = str(notebook.absolute().parent)
    return Target(f"{notebook.name}::{benchmark.name}", notebook.name, folder, benchmark.name, snapshot)


def locate(benchmark: Benchmark) -> Target:
    """Find the way to a benchmark that this process has imported."""
    module = sys.modules.get(benchmark._function.__module__)
    namespace = vars(module) if module else benchmark._function.__globals__
    path = Path(namespace.get("__file__") or "").absolute()
    if path.suffix != ".py" or not path.is_file() or not any(v is benchmark for v in namespace.values()):
        raise InputError(
            f"{benchmark.name}: trials run in fresh processes, which must be able to import it; "
            "define it at the top level of a .py file"
        )
    label = f"{path}::{benchmark.name}"
    parts = tuple(benchmark._function.__module__.split("."))
    location = (path.parent if path.stem == "__init__" else path.with_suffix("")).parts
    if (len(parts) > 1 or path.stem == "__init__") and location[-len(parts) :] == parts:
        return Target(label, ".".join(parts), str(Path(*location[: -len(parts)])), benchmark.name)
    return Target(label, path.name, str(path.parent), benchmark.name)
