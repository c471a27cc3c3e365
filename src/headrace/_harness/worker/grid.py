"""From flags, a preset and the defaults to the list of cases."""

import difflib
import graphlib
import inspect
import itertools
import os
import shutil
from collections.abc import Callable, Iterator
from typing import Any

from headrace._declaration import as_json
from headrace._harness.api.benchmark import Benchmark, Defaults, Function, Process, parameters
from headrace._harness.api.cases import Case
from headrace._harness.api.kinds import to_json
from headrace._harness.messages import Purpose
from headrace._harness.worker.discovery import source_digest
from headrace._harness.worker.failure import RefusalError, refusing_bad_values
from headrace._harness.worker.inputs import own_code_among, paths_among
from headrace._harness.worker.own_cases import own_cases
from headrace._harness.worker.replacements import Replacements
from headrace._note import with_kind

MOST_CASES = 100_000

Values = dict[str, Any]
Flags = dict[str, list[str | None]]


def plan(
    benchmarks: list[Benchmark],
    flags: Flags,
    preset: str | None,
    progress: Callable[[], None],
    quick: bool = False,
    purpose: Purpose = "run",
) -> list[dict[str, Any]]:
    """Each benchmark's cases. A flag or a preset applies to the benchmarks that have it."""
    axes = list(dict.fromkeys(name for benchmark in benchmarks for name in benchmark._axes))
    for name in flags:
        if name not in axes:
            close = difflib.get_close_matches(name, axes, 1)
            spelt = ", ".join(f"--{axis.replace('_', '-')}" for axis in close or axes)
            listing = f"the axes are {spelt}" if axes[1:] else f"the only axis is {spelt}"
            hint = f"did you mean {spelt}?" if close else listing
            problem = f"--{name.replace('_', '-')}: no such axis or option"
            raise RefusalError(f"{problem}; {hint}" if axes else problem)
    presets = list(dict.fromkeys(name for benchmark in benchmarks for name in benchmark._presets))
    if preset is not None and preset not in presets:
        raise RefusalError(f"--preset: got {preset!r}, but there are {', '.join(presets) or 'no presets'}")
    return [_planned(benchmark, flags, preset, progress, quick, purpose) for benchmark in benchmarks]


def _planned(
    benchmark: Benchmark,
    flags: Flags,
    preset: str | None,
    progress: Callable[[], None],
    quick: bool,
    purpose: Purpose,
) -> Values:
    with refusing_bad_values():
        replacements = Replacements(benchmark._axes, flags)
    flags = {name: texts for name, texts in flags.items() if name not in replacements.axes}
    defaults = _defaults(benchmark, flags, preset if preset in benchmark._presets else None)
    with refusing_bad_values():
        given = {name: benchmark._axes[name].sweep(values) for name, values in defaults.axes.items()}
    settings = given | benchmark._presets.get(preset or defaults.preset or "", {})
    labels = {name: axis.declared.if_none for name, axis in benchmark._axes.items()}
    if benchmark._hooks["cases"]:
        cases = _listed(benchmark, flags, settings, replacements, purpose, progress)
    else:
        cases = [_by_role(benchmark, values) for values in _grid(benchmark, flags, settings, replacements)]
    grid = list(map(_values_of, cases))
    return {
        "name": benchmark.name,
        "source": source_digest(benchmark),
        "if_none": {name: label for name, label in labels.items() if label is not None},
        "page": as_json(benchmark._page),
        "rounds": defaults.rounds,
        "prepares": bool(benchmark._hooks["prepare"]),
        "paths": paths_among(benchmark, grid),
        "own_code": own_code_among(benchmark, grid),
        "concludes": bool(benchmark._hooks["conclude"]),
        "cases": list(_cases(benchmark, cases, progress, quick)),
    }


def _defaults(benchmark: Benchmark, flags: Flags, preset: str | None) -> Defaults:
    defaults: object = None
    with refusing_bad_values():
        for hook in benchmark._hooks["defaults"]:
            defaults = hook(frozenset(flags.keys() & benchmark._axes.keys()), preset)
    if not isinstance(defaults := defaults or Defaults(), Defaults):
        raise RefusalError(f"{benchmark.name}: its defaults hook returned {defaults!r}, not an hr.Defaults")
    if unknown := (defaults.axes.keys() - benchmark._axes.keys()) | (
        {defaults.preset} - {None, *benchmark._presets}
    ):
        raise RefusalError(
            f"{benchmark.name}: its defaults hook names {unknown.pop()!r}, which it does not have"
        )
    return defaults


def _given_and_derived(
    benchmark: Benchmark, flags: Flags, settings: Values
) -> tuple[Values, dict[str, Function]]:
    """For each axis, the list of its values or else the function that gives them."""
    given, derived = Values(), dict[str, Function]()
    for name, axis in benchmark._axes.items():
        if name in flags:
            given[name] = [value for text in flags[name] for value in axis.parse(text)]
        elif callable(setting := settings.get(name, axis.derive)):
            derived[name] = setting
        else:
            given[name] = axis.defaults if setting is None else setting
        if given.get(name) == []:
            raise ValueError(f"{benchmark.name} needs {axis.flag} ({axis.kind.description})")
    return given, derived


def _listed(
    benchmark: Benchmark,
    flags: Flags,
    settings: Values,
    replacements: Replacements,
    purpose: Purpose,
    progress: Callable[[], None],
) -> list[Case]:
    with refusing_bad_values():
        given, derived = _given_and_derived(benchmark, flags, settings)
        if derived or replacements.axes or benchmark._hooks["amend"]:
            raise ValueError(f"{benchmark.name} lists its own cases, so give each axis plain values")
        cases = list(itertools.islice(own_cases(benchmark, given, purpose, progress), MOST_CASES + 1))
        if len(cases) > MOST_CASES:
            raise ValueError(f"{benchmark.name}: more than {MOST_CASES:,} cases; sweep fewer values")
        return cases


def _by_role(benchmark: Benchmark, values: Values) -> Case:
    roles: dict[str, Values] = {"workload": {}, "knob": {}}
    for name, axis in benchmark._axes.items():
        roles[axis.declared.role][name] = values[name]
    return Case(workload=roles["workload"], knobs=roles["knob"])


def _values_of(case: Case) -> Values:
    return {**case.workload, **case.knobs, **case.details}


def _grid(benchmark: Benchmark, flags: Flags, settings: Values, replacements: Replacements) -> list[Values]:
    with refusing_bad_values():
        given, derived = _given_and_derived(benchmark, flags, settings)
        grid: list[Values] = [{}]
        needs = {name: _needs(derived[name], given) if name in derived else [] for name in benchmark._axes}
        for name in _in_dependency_order(benchmark, needs):
            axis, wider = benchmark._axes[name], []
            for case in grid:
                values = given.get(name)
                if name in derived:
                    values = axis.sweep(derived[name](**{n: case[n] for n in needs[name]}))
                values = replacements.apply(name, values or ())
                wider += [case | {name: value} for value in {repr(v): v for v in values}.values()]
                if len(wider) > MOST_CASES:
                    raise ValueError(f"{benchmark.name}: more than {MOST_CASES:,} cases; sweep fewer values")
            grid = wider
        if benchmark._hooks["amend"]:
            amended = (each for case in grid for each in _amended_and_replaced(benchmark, case, replacements))
            grid = list({repr(case): case for case in amended}.values())
        replacements.check_all_used()
        return grid


def _needs(derive: Function, given: Values) -> list[str]:
    """The axes that a derived default is passed. An optional one must have been given."""
    named = inspect.signature(derive).parameters
    return [name for name, each in named.items() if each.default is each.empty or name in given]


def _amended_and_replaced(benchmark: Benchmark, case: Values, replacements: Replacements) -> Iterator[Values]:
    """Where a value that a hook chose is replaced, the hooks see the new one, and so keep the last word."""
    for amended in _amended(benchmark, case):
        chosen = [name for name in replacements.axes if amended[name] != case[name]]
        for values in itertools.product(*(replacements.apply(name, [amended[name]]) for name in chosen)):
            changes = {name: new for name, new in zip(chosen, values, strict=True) if new != amended[name]}
            yield from _amended(benchmark, case | changes) if changes else [amended]


def _amended(benchmark: Benchmark, case: Values) -> list[Values]:
    cases = [case]
    for hook in benchmark._hooks["amend"]:
        cases = [amended for each in cases for amended in _amendments(benchmark, hook, each)]
    return cases


def _amendments(benchmark: Benchmark, hook: Function, case: Values) -> Iterator[Values]:
    answer = hook(**{name: case[name] for name in parameters(hook)}) or {}
    for changes in answer if isinstance(answer, list) else [answer]:
        if unknown := changes.keys() - case.keys():
            raise ValueError(f"{benchmark.name}: its amend hook sets {min(unknown)!r}, which is no axis")
        yield case | {name: benchmark._axes[name].accept(value) for name, value in changes.items()}


def _in_dependency_order(benchmark: Benchmark, needs: dict[str, list[str]]) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        cycle = " and ".join(dict.fromkeys(error.args[1]))
        raise ValueError(
            f"{benchmark.name}: the defaults of {cycle} depend on each other; give one"
        ) from None


def _cases(
    benchmark: Benchmark, cases: list[Case], progress: Callable[[], None], quick: bool
) -> Iterator[Values]:
    answers: dict[tuple[Function, str], Any] = {}

    def ask(role: str, case: Values) -> Iterator[Any]:
        for hook in benchmark._hooks[role]:
            named = {name: case[name] for name in parameters(hook)}
            if (key := (hook, repr(named))) not in answers:
                answers[key] = hook(**named)
                progress()
            yield answers[key]

    for listed in cases:
        case = _values_of(listed)
        with refusing_bad_values():
            list(ask("validate", case))
        verdicts = [verdict for verdict in ask("applies", case) if verdict is not None]
        if not all(verdicts):
            continue
        unsuited = (with_kind(verdict, "does_not_apply") for verdict in verdicts if isinstance(verdict, str))
        missing = (with_kind(lack, "missing") for lack in ask("requires", case) if lack)
        skip = next(unsuited, None) or next(missing, None)
        planned: Values = {
            "workload": {name: to_json(case[name]) for name in (*listed.workload, *listed.details)},
            "knobs": {name: to_json(case[name]) for name in listed.knobs},
            "details": list(listed.details),
            "skip": skip,
            "problem": listed.problem,
        }
        if not skip:
            planned["launch"] = _launch(benchmark, next(ask("process", case), None) or Process())
            for hook in benchmark._hooks["preload"]:
                planned["launch"]["preloads_for"] = repr([case.get(name) for name in parameters(hook)])
            planned["seconds"] = next(map(float, ask("estimate", {"quick": quick} | case)), None)
        yield planned


def _launch(benchmark: Benchmark, process: object) -> Values:
    if not isinstance(process, Process):
        raise RefusalError(f"{benchmark.name}: its process hook returned {process!r}, not an hr.Process")
    python = process.python and os.fspath(process.python)
    return {
        "cores": process.cores,
        "env": {str(name): str(value) for name, value in process.env.items()},
        "python": python and (shutil.which(python) or python),
        "group": process.group,
        "preload": list(process.preload),
        "one_host": bool(process.one_host),
    }
