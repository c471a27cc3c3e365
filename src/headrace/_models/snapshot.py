"""Copies of a model, and whether Python code has changed one."""

import copy
import itertools
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import torch

from headrace._conv import Conv2d

_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
_MODULE_INTERNALS = set(vars(torch.nn.Module())) - {"training", "_parameters", "_buffers", "_modules"}


def private_copy(model: Any) -> Any:
    """A copy with weights of its own that need no gradients. Its hooks are the model's own."""
    with torch.inference_mode(False), torch.no_grad():
        memo = _shared_hooks(model)
        for tensor in tensors_of(model):
            if not tensor.is_leaf:  # `deepcopy` refuses these, and the old `weight_norm` keeps one.
                memo[id(tensor)] = tensor.detach().clone()
        return copy.deepcopy(model, memo).requires_grad_(False)


def scratch_copy(model: Any) -> Any:
    """A copy that shares the model's tensors, for a recording to do with as it likes."""
    layers = (value for value in _attributes_of(model) if isinstance(value, Conv2d))
    shared = {id(value): value for value in (*tensors_of(model), *layers)}
    return copy.deepcopy(model, _shared_hooks(model) | shared)


def tensors_of(model: Any) -> Iterator[Any]:
    """Parameters, buffers, and tensors that are plain attributes."""
    plain = (value for value in _attributes_of(model) if isinstance(value, torch.Tensor))
    return itertools.chain(model.parameters(), model.buffers(), plain)


def has_hooks(module: Any) -> bool:
    return bool(module._forward_pre_hooks or module._forward_hooks)


class Attributes:
    """Remembers what the attributes of a model's modules refer to, also within lists and dictionaries."""

    def __init__(self, model: Any) -> None:
        self._containers: list[tuple[str, Any, Any]] = []
        seen: set[int] = set()
        for path, module in model.named_modules():
            self._containers.append((path, vars(module), dict(vars(module))))
            for name, value in vars(module).items():
                if name not in _MODULE_INTERNALS:
                    self._remember(f"{path}.{name}".lstrip("."), value, seen)
        self._views = [_items(now) for _, now, _ in self._containers]
        self._identities = self._current_identities()

    def changed(self) -> str | None:
        """The path of an attribute that has changed since."""
        if self._current_identities() == self._identities:
            return None
        for path, now, then in self._containers:
            if len(now) != len(then) or not all(map(_is_same, _items(now), _items(then))):
                if isinstance(now, dict):
                    names = (
                        key for key in (*now, *then) if not _is_same(now.get(key, now), then.get(key, then))
                    )
                    path = f"{path}.{next(names, '')}"
                return path.replace("._buffers", "").replace("._parameters", "").strip(".")
        return None

    def _current_identities(self) -> list[int]:
        return list(map(id, itertools.chain.from_iterable(self._views)))

    def _remember(self, path: str, value: Any, seen: set[int]) -> None:
        if isinstance(value, torch.nn.Module | torch.Tensor | type) or callable(value) or id(value) in seen:
            return
        seen.add(id(value))
        if isinstance(value, dict | list | set):
            self._containers.append((path, value, dict(value) if isinstance(value, dict) else list(value)))
        if isinstance(value, dict | list | tuple):
            for item in _items(value):
                self._remember(path, item, seen)
        elif isinstance(getattr(value, "__dict__", None), dict) and not isinstance(value, ModuleType):
            self._remember(path, vars(value), seen)


def _attributes_of(model: Any) -> Iterator[Any]:
    return (value for module in model.modules() for value in vars(module).values())


def _items(container: Any) -> Any:
    return container.values() if isinstance(container, dict) else container


def _is_same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    return (
        type(first) is type(second) and isinstance(first, int | float | str | torch.Size) and first == second
    )


def _shared_hooks(model: Any) -> dict[int, Any]:
    """A memo for `deepcopy`, which would otherwise copy the object that a hook collects its results in."""
    modules = {id(module): module for module in model.modules()}
    hooks = (
        hook for module in modules.values() for name in _HOOKS for hook in getattr(module, name).values()
    )
    return {id(hook): hook for hook in hooks if id(getattr(hook, "__self__", hook)) not in modules}
