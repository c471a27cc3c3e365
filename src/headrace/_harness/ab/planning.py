"""Planning both sides, so that the same case has the same name on each."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from headrace._harness.ab.programs import check_own_programs
from headrace._harness.ab.shared_code import check_built, shared_file, shared_source, shared_suite
from headrace._harness.ab.side import (
    SideSpec,
    copies,
    guarding_shared_packages,
    own_options,
    own_target,
    set_up,
)
from headrace._harness.ab.trees import Trees
from headrace._harness.backend import LocalBackend
from headrace._harness.plan import AxisDescription, Description, describe, headrace_package
from headrace._harness.process import WorkerOptions
from headrace._harness.schedule import Listener, Progress
from headrace._harness.sweep import Sweep
from headrace._results.errors import InputError
from headrace._results.run import Request


def plan_sides(
    sides: Sequence[SideSpec],
    trees: Trees,
    request: Request,
    suites: Mapping[str, str],
    options: WorkerOptions,
    listener: Listener,
    command: str,
) -> tuple[list[Sweep], list[str]]:
    """Set each side up and plan its run. `request.target` is as the user typed it.

    The notes say what the sides have in common.
    """
    for side in sides:
        with blaming(side):
            if side.setup:
                listener(Progress(f"setting up {side.name}"))
            with guarding_shared_packages(side, sides, trees):
                set_up(side, trees, options)
    return plan_built_sides(sides, trees, request, suites, options, command)


def plan_built_sides(
    sides: Sequence[SideSpec],
    trees: Trees,
    request: Request,
    suites: Mapping[str, str],
    options: WorkerOptions,
    command: str | None = None,
) -> tuple[list[Sweep], list[str]]:
    """As `plan_sides`, for two sides that have been set up."""
    place = request.target.partition("::")[0]
    found, packages = [], set()
    for side in sides:
        with blaming(side):
            target, own = own_target(request.target, side, trees, suites), own_options(side, trees, options)
            if place in suites:
                packages.add(package := headrace_package(target, own))
                check_built(package, side)
            found.append((side, target, own, describe(target, own)))
    pythons = {own.python for _, _, own, _ in found}
    everything = [benchmark for *_, benchmarks in found for benchmark in benchmarks]
    notes = list(shared_source(trees))
    if place in suites:
        axes = [axis for benchmark in everything for axis in benchmark.axes]
        code_axes = {axis.name for axis in axes if axis.runs_code and not axis.own_code}
        functions = [
            text for axis in code_axes for text in request.axes.get(axis, ()) if text and ":" in text
        ]
        if not any(axis.own_code for axis in axes):
            notes += shared_suite(place, trees, packages, pythons, runs_their_code=bool(functions))
        notes += [note for text in functions for note in shared_file(text.partition(":")[0], trees)]
    else:
        notes += shared_file(place, trees)
    sweeps = []
    for side, target, own, benchmarks in found:
        with blaming(side):
            for axis in (axis for benchmark in benchmarks for axis in benchmark.axes):
                if axis.own_code and axis.type != "path":
                    commands = filter(None, request.axes.get(axis.name, ()))
                    check_own_programs(axis.name, commands, own.env.get("PATH", os.defpath), side.name, trees)
            own_request = _own_request(request, benchmarks, everything, side, trees)
            sweeps.append(Sweep(target, own_request, LocalBackend(own), command=command))
            sweeps[-1].record_project(trees.sides[side.name].root)
    _shorten_paths(sweeps, [trees.sides[side.name].root for side in sides])
    if lacked_by_both := [key for key in sweeps[1].problems if key in sweeps[0].problems]:
        raise InputError(sweeps[1].problems[lacked_by_both[0]])
    return sweeps, notes


@contextmanager
def blaming(side: SideSpec) -> Iterator[None]:
    """Say which side a piece of bad input belongs to."""
    try:
        yield
    except InputError as error:
        raise InputError(f"--{side.name} {side.source}: {error}") from None


def _own_request(
    request: Request, own: list[Description], both: list[Description], side: SideSpec, trees: Trees
) -> Request:
    """Leave out what only the other side knows. What neither knows stays, for the planner to refuse."""
    known = {axis.name: axis for benchmark in own for axis in benchmark.axes}
    foreign = {axis.name for benchmark in both for axis in benchmark.axes} - set(known)
    axes = {
        name: [text and _anchored(text, known.get(name), side, trees) for text in texts]
        for name, texts in request.axes.items()
        if name not in foreign
    }
    here, anywhere = (any(request.preset in b.presets for b in benchmarks) for benchmarks in (own, both))
    return request.model_copy(
        update={"axes": axes, "preset": None if anywhere and not here else request.preset}
    )


def _anchored(text: str, axis: AxisDescription | None, side: SideSpec, trees: Trees) -> str:
    """Make a flag's path absolute: to the same data on both sides, or to each side's own code."""
    path = os.path.expanduser(text)  # noqa: PTH111 (never raises)
    if not axis or not (axis.type == "path" or ("path" in axis.type.split() and os.path.lexists(path))):
        return text
    return str(copies(path, trees)[side.name] if axis.own_code else Path.cwd() / path)


def _shorten_paths(sweeps: Sequence[Sweep], roots: Iterable[Path]) -> None:
    """Make the paths into each side's own tree relative to it, so that the two sides' cases match."""
    texts = [
        {value for case in sweep.run.cases for value in case.params.values() if isinstance(value, str)}
        for sweep in sweeps
    ]
    shared = set.intersection(*texts)
    for sweep, own, root in zip(sweeps, texts, roots, strict=True):
        short = {t: str(Path(t).relative_to(root)) for t in own - shared if Path(t).is_relative_to(root)}
        sweep.run.cases[:] = [
            case.model_copy(
                update={"workload": _renamed(case.workload, short), "knobs": _renamed(case.knobs, short)}
            )
            for case in sweep.run.cases
        ]


def _renamed(params: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {axis: names.get(v, v) if isinstance(v, str) else v for axis, v in params.items()}
