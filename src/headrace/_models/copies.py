"""Copies of a model that do what it does, and leave it alone.

`copy.deepcopy` is not enough. It keeps a function as it is, so a hook that closes over `self` would write to
the original while the copy reads its own attributes. And it copies an outside object whose method is a hook,
which would then collect nothing.
"""

import copy
import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterator
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm
from torch.overrides import TorchFunctionMode

from headrace._conv import Conv2d

_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
_WEIGHT_HOOKS = (BasePruningMethod, SpectralNorm, WeightNorm)  # They compute a weight before each call.


def private_copy(model: Any) -> Any:
    """A copy with weights of its own that need no gradients."""

    def computed(tensor: Any) -> Any:  # `deepcopy` refuses these, which a call with gradients may have left.
        return None if tensor.is_leaf else tensor.detach().clone()

    with torch.inference_mode(False), torch.no_grad():
        try:
            return _copy(model, {}, computed).requires_grad_(False)
        except TypeError as error:
            raise TypeError(
                f"the model cannot be copied ({error}); remove the attribute that holds this, or use "
                'torch.compile(model, backend="headrace"), which makes no copy'
            ) from error


def scratch_copy(model: Any) -> Any:
    """A copy that shares the model's tensors, for a recording to do with as it likes."""
    layers = (value for value in _attributes_of(model) if isinstance(value, Conv2d))
    return _copy(model, {id(value): value for value in (*tensors_of(model), *layers)}, lambda tensor: tensor)


def settle_weights(model: Any) -> None:
    """Runs the hooks of pruning and of the old weight norms now, and not in each call of a frozen copy."""
    for module in model.modules():
        hooks = module._forward_pre_hooks
        if hooks and all(isinstance(hook, _WEIGHT_HOOKS) for hook in hooks.values()):
            module._settled_hooks = list(hooks.values())  # For when other weights are loaded.
            hooks.clear()
        with torch.inference_mode(False), torch.no_grad():
            for hook in vars(module).get("_settled_hooks", ()):
                hook(module, ())


def tensors_of(model: Any) -> Iterator[Any]:
    """Parameters, buffers, and tensors that are plain attributes."""
    plain = (value for value in _attributes_of(model) if isinstance(value, torch.Tensor))
    return itertools.chain(model.parameters(), model.buffers(), plain)


def _attributes_of(model: Any) -> Iterator[Any]:
    return (value for module in model.modules() for value in vars(module).values())


def _copy(model: Any, memo: dict[Any, Any], stand_in: Callable[[Any], Any]) -> Any:
    """`memo` is `deepcopy`'s. `stand_in` gives what takes a tensor's place, or None to have it copied."""
    memo |= {id(value): value for value in _attributes_of(model) if isinstance(value, ModuleType)}
    tables = (getattr(module, name) for module in model.modules() for name in _HOOKS)
    memo |= {id(hooks): OrderedDict(hooks) for hooks in tables}
    with _StandIns(stand_in):
        result = copy.deepcopy(model, memo)
    for made in [made for key, made in memo.items() if key not in (id(made), id(memo))]:
        held = made if isinstance(made, dict | list) else getattr(made, "__dict__", {})
        for key, value in list(held.items() if isinstance(held, dict) else enumerate(held)):
            if callable(value) and (new := _rebound(value, memo)) is not value:
                held[key] = new
    return result


class _StandIns(TorchFunctionMode):  # type: ignore[misc]
    """Meets each tensor that `deepcopy` does, wherever the model holds it."""

    def __init__(self, stand_in: Callable[[Any], Any]) -> None:
        super().__init__()
        self._stand_in = stand_in

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        other = self._stand_in(args[0]) if function is torch.Tensor.__deepcopy__ else None
        return function(*args, **(kwargs or {})) if other is None else other


def _rebound(value: Any, memo: dict[Any, Any], within: tuple[int, ...] = ()) -> Any:
    """The value's copy if it has one, and a callable that uses the copies where this one uses originals."""
    if id(value) in memo:
        return memo[id(value)]
    if not callable(value) or id(value) in within or isinstance(value, type | torch.nn.Module):
        return value
    changed = False

    def follow(part: Any) -> Any:
        nonlocal changed
        new = _rebound(part, memo, (*within, id(value)))
        changed |= new is not part
        return new

    def follow_cell(cell: CellType) -> CellType:
        try:
            content = cell.cell_contents
        except ValueError:  # The variable has no value yet.
            return cell
        return cell if (new := follow(content)) is content else CellType(new)

    new: Any
    if isinstance(value, MethodType):
        new = MethodType(follow(value.__func__), follow(value.__self__))
    elif isinstance(value, partial):
        keywords = {name: follow(part) for name, part in value.keywords.items()}
        new = partial(follow(value.func), *map(follow, value.args), **keywords)
    elif isinstance(value, FunctionType):
        defaults = tuple(map(follow, value.__defaults__ or ()))
        cells = tuple(map(follow_cell, value.__closure__ or ()))
        new = FunctionType(value.__code__, value.__globals__, value.__name__, defaults, cells)
        new.__kwdefaults__ = {name: follow(part) for name, part in (value.__kwdefaults__ or {}).items()}
        vars(new).update(vars(value))
    else:  # An object that may have been handed one of the model's lists or dictionaries to fill.
        held = getattr(value, "__dict__", {})
        containers = {name: follow(part) for name, part in held.items() if isinstance(part, dict | list)}
        if changed:
            vars(new := copy.copy(value)).update(containers)
    return new if changed else value
