"""Recognises PyTorch's objects as steps, and seeds them without touching PyTorch's own generator."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from types import MethodType
from typing import Any

from headrace._loading.transforms.origins import is_a

MODULE = "torch.nn.modules.module.Module"

_CALLS = ("forward", "__call__", "_wrapped_call_impl")  # The last is the name of a module's `__call__`.
_RANDOM_FUNCTIONS = (
    "rand randn randint randperm rand_like randn_like randint_like bernoulli multinomial normal poisson "
    "binomial _sample_dirichlet _standard_gamma"
)
_RANDOM_METHODS = (
    "uniform_ normal_ random_ bernoulli_ exponential_ geometric_ cauchy_ log_normal_ bernoulli multinomial"
)


def is_pytorch_step(step: object) -> bool:
    """Of torchvision or timm, or any module. Also one given as `module.forward`, or through `partial`."""
    while isinstance(step, partial) or (isinstance(step, MethodType) and step.__name__ in _CALLS):
        step = step.func if isinstance(step, partial) else step.__self__
    return callable(step) and is_a(step, "torchvision.", "timm.", MODULE)


def seeded_torch(key: int) -> AbstractContextManager[Any]:
    """Within it, and on this thread alone, PyTorch's random functions draw from a generator of that key."""
    return _seeding_mode()(key) if "torch" in sys.modules else nullcontext()


@cache
def _seeding_mode() -> Callable[[int], AbstractContextManager[Any]]:
    import torch

    draws = {getattr(torch, name) for name in _RANDOM_FUNCTIONS.split()}
    draws |= {getattr(torch.Tensor, name) for name in _RANDOM_METHODS.split()}
    try:
        torch.rand_like(torch.empty(0), generator=torch.Generator())
    except TypeError:  # Older releases take no generator there.
        draws -= {torch.rand_like, torch.randn_like, torch.randint_like}

    class Seeding(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __init__(self, key: int) -> None:
            self._key = key
            self._generators: dict[torch.device, torch.Generator] = {}

        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            kwargs = kwargs or {}
            if function in draws and not any(
                isinstance(each, torch.Generator) for each in (*args, *kwargs.values())
            ):
                kwargs = kwargs | {"generator": self._generator(args, kwargs)}
            return function(*args, **kwargs)

        def _generator(self, args: Any, kwargs: Any) -> torch.Generator:
            devices = [each.device for each in (*args, *kwargs.values()) if isinstance(each, torch.Tensor)]
            device = torch.device(kwargs.get("device") or (devices or [torch.get_default_device()])[0])
            if device not in self._generators:
                self._generators[device] = torch.Generator(device).manual_seed(self._key)
            return self._generators[device]

    return Seeding
