"""Refuses PyTorch's objects as steps. A step gets a NumPy array, which torchvision's pass on untouched."""

from functools import partial
from types import MethodType

_CALLS = ("forward", "__call__", "_wrapped_call_impl")  # The last is the name of a module's `__call__`.


def refuse_pytorch_step(step: object) -> None:
    """Also one that is given as `module.forward`, or through `functools.partial`."""
    while isinstance(step, partial) or (isinstance(step, MethodType) and step.__name__ in _CALLS):
        step = step.func if isinstance(step, partial) else step.__self__
    names = [f"{base.__module__}.{base.__qualname__}" for base in type(step).__mro__]
    if any(name.startswith("torchvision.") for name in names):
        raise TypeError(
            f"transform takes steps from headrace.transforms, not a {names[0]}; they have the same names"
        )
    if "torch.nn.modules.module.Module" in names:
        raise TypeError(
            f"transform holds a PyTorch module, a {names[0]}, but steps get NumPy arrays; after ToTensor, "
            "write it as `lambda image: module(torch.from_numpy(image))`"
        )
