"""Reading a benchmark's axes from its function's signature."""

import functools
import inspect
import operator
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from headrace._harness.api.axes import Axis, AxisOptions
from headrace._harness.api.kinds import kind_of


def read_axes(function: Callable[..., Any]) -> dict[str, Axis]:
    name = function.__name__
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError(f"{name} must be a plain function, not a coroutine or a generator")
    signature = list(inspect.signature(function).parameters.values())
    if not signature or isinstance(signature[0].default, AxisOptions):
        raise TypeError(f"{name} must take the state first: def {name}(state: hr.State, ...)")
    axes = {}
    for parameter in signature[1:]:
        if parameter.kind is parameter.VAR_KEYWORD:  # It takes what a `cases` hook adds.
            continue
        try:
            axes[parameter.name] = _read_axis(parameter, inspect.unwrap(function).__globals__)
        except (TypeError, ValueError, NameError) as error:
            raise TypeError(f"{name}, parameter {parameter.name}: {error}") from None
    return axes


def _read_axis(parameter: inspect.Parameter, namespace: dict[str, Any]) -> Axis:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError("every axis needs a name of its own")
    declared, annotation = parameter.default, parameter.annotation
    if not isinstance(declared, AxisOptions):
        declared = AxisOptions("workload", () if declared is parameter.empty else (declared,))
    if isinstance(annotation, str):
        annotation = eval(annotation, namespace)  # Postponed by `from __future__ import annotations`.
    elif annotation is parameter.empty:
        examples = [value for value in (*declared.values, *(declared.choices or ())) if not callable(value)]
        if not examples:
            raise TypeError("annotate it with its type")
        annotation = functools.reduce(
            operator.or_, [Path if isinstance(v, Path) else type(v) for v in examples]
        )
    kind = kind_of(annotation)
    axis = Axis(parameter.name, replace(kind, keeps_commas=True) if declared.verbatim else kind, declared)
    _ = axis.defaults  # A default of the wrong type is the author's mistake: report it at once.
    return axis
