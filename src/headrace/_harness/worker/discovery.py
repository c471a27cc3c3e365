"""Importing a target, and describing the benchmarks in it."""

import importlib.machinery
import importlib.util
import itertools
import sys
import zlib
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

from headrace._harness.api.axes import Axis
from headrace._harness.api.benchmark import Benchmark, Function, parameters
from headrace._harness.api.kinds import to_json
from headrace._harness.target import Target
from headrace._harness.worker.failure import RefusalError

importing = False
"""Whether a target is being imported, during which `hr.run` would start workers without end."""
inherited: Benchmark | None = None
"""In a worker that is a fork of the parent, the benchmark that it came with, in place of any target."""
_digest_of_cells: str | None = None


def discover(target: Target) -> list[Benchmark]:
    """The benchmark that a target names, or all that it defines."""
    global importing, _digest_of_cells
    if inherited:
        return [inherited]
    importing = True
    try:
        if target.snapshot:
            from headrace._harness.worker.snapshot import load  # Files do not pay for its imports.

            loaded = load(target.snapshot)
            _digest_of_cells = loaded.digest
            return [loaded.benchmark]
        module = _import(target.module, target.folder)
    finally:
        importing = False
    found = list(dict.fromkeys(value for value in vars(module).values() if isinstance(value, Benchmark)))
    if not target.name:  # One that is imported only to be built on does not run by itself.
        found = [b for b in found if b._function.__module__ == module.__name__] or found
    names = [benchmark.name for benchmark in found]
    if not found:
        raise RefusalError(f"{target.label}: no benchmark in it; decorate a function with @hr.benchmark")
    if target.name:
        found = [b for b in found if target.name in (b.name, b._function.__name__)]
        found = [b for b in found if b.name == target.name] or found
    if not found:
        raise RefusalError(f"{target.label}: no such benchmark; there are {', '.join(names)}")
    if repeated := [b.name for b in found if names.count(b.name) > 1]:
        raise RefusalError(f"{target.label}: two benchmarks are called {repeated[0]!r}; rename one")
    return found


def describe(benchmark: Benchmark) -> dict[str, Any]:
    """The fields of a `Description`: what `--help`, `list` and the dashboard's form show."""
    presets = {
        preset: {axis: _describe_values(values) for axis, values in axes.items()}
        for preset, axes in benchmark._presets.items()
    }
    return {
        "name": benchmark.name,
        "summary": benchmark._summary,
        "axes": [_describe_axis(axis) for axis in benchmark._axes.values()],
        "presets": presets,
        "contenders": _contenders(benchmark),
        "form": asdict(benchmark._form),
        "example": benchmark._example,
        "lists_cases": bool(benchmark._hooks["cases"]),
    }


def source_digest(benchmark: Benchmark) -> str | None:
    if _digest_of_cells:
        return _digest_of_cells
    path = Path(getattr(sys.modules.get(benchmark._function.__module__), "__file__", None) or "")
    return f"{zlib.crc32(path.read_bytes()):08x}" if path.is_file() else None


def _import(name: str, folder: str | None) -> ModuleType:
    """Import a module by its dotted name, or a file in `folder` as `python file.py` would."""
    if folder and folder not in sys.path:
        sys.path.insert(0, folder)
    if not name.endswith(".py"):
        return importlib.import_module(name)
    path = str(Path(folder or "", name))
    # Under its own name, its functions can be pickled for child processes; but `select.py` must not
    # replace the standard library's module.
    name = name.removesuffix(".py").replace(".", "_")
    while name in sys.stdlib_module_names or name in sys.modules:
        if getattr(sys.modules.get(name), "__file__", None) == path:
            return sys.modules[name]
        name += "_benchmark"
    loader = _FreshSource(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


class _FreshSource(importlib.machinery.SourceFileLoader):
    """Never uses cached bytecode, which misses an edit of the same length made within a second."""

    def get_code(self, fullname: str) -> Any:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def _describe_values(values: list[Any] | Function) -> list[Any]:
    if callable(values):
        return [f"by {' and '.join(parameters(values))}"]
    return [to_json(value) for value in values]


def _describe_axis(axis: Axis) -> dict[str, Any]:
    declared = axis.declared
    return {
        "name": axis.name,
        "role": declared.role,
        "type": axis.kind.description,
        "types": sorted(each.__name__ for each in axis.kind.types),
        "keeps_commas": axis.kind.keeps_commas,
        "help": declared.help,
        "defaults": [to_json(value) for value in axis.defaults],
        "derived_from": list(parameters(axis.derive)) if axis.derive else None,
        "choices": axis.choices and [to_json(value) for value in axis.choices],
        "minimum": declared.minimum,
        "maximum": declared.maximum,
        "groups": list(declared.groups or ()),
        "if_none": declared.if_none,
        "runs_code": declared.runs_code,
        "own_code": declared.own_code,
        "verbatim": declared.verbatim,
    }


def _contenders(benchmark: Benchmark) -> list[dict[str, Any]]:
    """Ask the `requires` hooks about every choice of the axes that they name."""
    answers: dict[str, dict[str, Any]] = {}
    for hook in benchmark._hooks["requires"]:
        axes = [benchmark._axes[name] for name in parameters(hook)]
        for values in itertools.product(*(axis.choices or axis.defaults for axis in axes)):
            given = {axis.name: axis.accept(value) for axis, value in zip(axes, values, strict=True)}
            params = {name: to_json(value) for name, value in given.items()}
            answer = answers.setdefault(repr(params), {"params": params, "missing": None})
            if missing := answer["missing"] or hook(**given):
                answer["missing"] = str(missing)
    return list(answers.values())
