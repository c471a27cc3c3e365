"""Finding the tests that benchmark, while a run is planned."""

import importlib.util
import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

Parameters = dict[str, str | int | float | bool | None]
"""A test's parameters, as a table can show them."""


@dataclass(frozen=True)
class Selection:
    """Which tests pytest is to collect."""

    tests: Path
    """A folder, a file or FILE::NAME."""
    keywords: str
    markers: str
    files: frozenset[str] | None = None
    """The names of the only Python files worth importing, once they are known."""

    @property
    def flags(self) -> str:
        """As the user would type it."""
        filters = {"-k": self.keywords, "-m": self.markers}
        given = [f"{flag} {text!r}" for flag, text in filters.items() if text]
        return " ".join(["--tests", short_path(self.tests), *given])


def short_path(path: Path) -> str:
    """Relative to the current folder if it lies within, so that it is the same in every copy of a project."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def find_tests(selection: Selection) -> dict[str, Parameters]:
    """The selected tests that benchmark, by name. Raises ValueError if there is none, or on an error."""
    import multiprocessing  # Trials do not pay for these imports.
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    if not os.path.exists(str(selection.tests).partition("::")[0]):  # noqa: PTH110 (never raises)
        raise ValueError(f"--tests {short_path(selection.tests)}: no such file or folder")
    if not importlib.util.find_spec("pytest"):
        raise ValueError(f"pytest is not installed; run `{sys.executable} -m pip install pytest`")
    # A process can collect only once, since the modules of one selection would stand in for the next one's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        try:
            names = child.submit(_collect, selection).result()
        except BrokenExecutor:
            raise ValueError(f"{selection.flags}: pytest crashed while it collected the tests") from None
    if not names:
        raise ValueError(f"{selection.flags}: no test there uses the benchmark fixture or marker")
    return names


def _collect(selection: Selection) -> dict[str, Parameters]:
    from tempfile import TemporaryDirectory

    from headrace._suites.pytest.session import collected

    with TemporaryDirectory(prefix="headrace-") as scratch, collected(selection, Path(scratch)) as found:
        objects: dict[tuple[object, ...], list[int]] = {}
        tests = {name: _parameters(item, objects) for name, item in found.tests.items()}
        return tests | {name: {} for name in found.skipped}


def _parameters(item: Any, objects: dict[tuple[object, ...], list[int]]) -> Parameters:
    """`objects` has the ids of each test's parameter values so far, which gives their positions."""
    shown = Parameters()
    for name, value in item.callspec.params.items() if hasattr(item, "callspec") else ():
        known = objects.setdefault((item.parent, item.originalname, name), [])
        if id(value) not in known:
            known.append(id(value))
        if type(value) in (str, int, bool, type(None)) or (type(value) is float and math.isfinite(value)):
            shown[name] = value
        elif isinstance(value, ModuleType):
            shown[name] = value.__name__
        elif isinstance(value, FunctionType | BuiltinFunctionType | type) and "<" not in value.__qualname__:
            shown[name] = ".".join(filter(None, [value.__module__, value.__qualname__]))
        else:
            shown[name] = f"{name}{known.index(id(value))}"
    return shown
