"""Saying which of a notebook's variables cannot be pickled."""

import dis
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType

from headrace._harness.api.benchmark import Benchmark
from headrace._harness.cells.pickler import CachedFunction, CellPickler


def refusal(benchmark: Benchmark, functions: list[FunctionType], error: Exception) -> str:
    """Names the variable that cannot be pickled. The function that was met last is the nearest to it."""
    for function in reversed(functions):
        for name, value in _variables(function):
            if name == "get_ipython":
                return (
                    f"{benchmark.name}: {function.__qualname__} uses a %magic or a !command, but a trial has "
                    "no IPython; write that line in Python"
                )
            if not _is_definition(value) and (cause := _why_unpicklable(value)):
                return (
                    f"{benchmark.name}: {function.__qualname__} uses `{name}`, which cannot be sent to a "
                    f"trial's process ({cause}); create `{name}` inside the benchmark, and pass it to the "
                    "functions that need it"
                )
    for function in reversed(functions):  # Then it is an attribute of a class or of a function.
        for name, value in _variables(function):
            if isinstance(value, type) and (cause := _why_unpicklable(value)):
                return (
                    f"{benchmark.name}: an attribute of the class `{name}` cannot be sent to a trial's "
                    f"process ({cause}); set it in __init__, or define the class inside the benchmark"
                )
    return (
        f"{benchmark.name}: it cannot be sent to a trial's process ({error}); define it in a .py file, "
        "and import it from there"
    )


def _is_definition(value: object) -> bool:
    """Whether it is code of the cells, whose own variables are looked at in their turn."""
    kinds = FunctionType | type | CachedFunction
    return isinstance(value, Benchmark) or (isinstance(value, kinds) and value.__module__ == "__main__")


def _variables(function: FunctionType) -> Iterator[tuple[str, object]]:
    """The globals that a function names, its closure and its defaults."""
    code = function.__code__
    yield from ((name, function.__globals__[name]) for name in _globals(code) if name in function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            yield name, cell.cell_contents
    positional = code.co_varnames[: code.co_argcount]
    yield from zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False)
    yield from (function.__kwdefaults__ or {}).items()


def _globals(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals(constant)


def _why_unpicklable(value: object) -> str | None:
    with Path(os.devnull).open("wb") as nowhere:
        try:
            CellPickler(nowhere).dump(value)
        except Exception as error:
            return str(error) or type(error).__name__
    return None
