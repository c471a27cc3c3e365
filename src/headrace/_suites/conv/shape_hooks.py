"""Hooks that take a whole layer."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

from headrace._suites.conv.layers import Layer


def of_shape(hook: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a hook name `shape`, the whole `Layer`, in place of the axes that make it up."""
    axes = [field.name for field in fields(Layer)]
    others = [name for name in inspect.signature(hook).parameters if name != "shape"]

    @wraps(hook)
    def with_axes(**given: Any) -> Any:
        shape = Layer(**{name: given[name] for name in axes if given[name] is not None})
        return hook(shape=shape, **{name: given[name] for name in others})

    named = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in (*axes, *others)]
    with_axes.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
    return with_axes
