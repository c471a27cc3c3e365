"""Whether Python code has changed a model."""

import itertools
import pickle
import random
from collections import deque
from types import ModuleType
from typing import Any

import numpy as np
import torch

_MODULE_INTERNALS = set(vars(torch.nn.Module())) - {"training", "_parameters", "_buffers", "_modules"}
_OPAQUE = (np.ndarray, np.random.Generator, np.random.RandomState, random.Random)  # Compared by their state.


class Attributes:
    """Remembers what the attributes of a model's modules refer to, also within lists and dictionaries."""

    def __init__(self, model: Any) -> None:
        self._containers: list[tuple[str, Any, Any]] = []
        self._states: list[tuple[str, Any, bytes]] = []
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
        for path, value, state in self._states:
            if pickle.dumps(value) != state:
                return path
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
        if isinstance(value, _OPAQUE):
            self._states.append((path, value, pickle.dumps(value)))
        if isinstance(value, dict | list | set | deque):
            self._containers.append((path, value, dict(value) if isinstance(value, dict) else list(value)))
        if isinstance(value, dict | list | tuple | deque):
            for item in _items(value):
                self._remember(path, item, seen)
        elif isinstance(getattr(value, "__dict__", None), dict) and not isinstance(value, ModuleType):
            self._remember(path, vars(value), seen)


def _items(container: Any) -> Any:
    return container.values() if isinstance(container, dict) else container


def _is_same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    return (
        type(first) is type(second) and isinstance(first, int | float | str | torch.Size) and first == second
    )
