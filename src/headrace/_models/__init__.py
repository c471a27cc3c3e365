"""Whole PyTorch models on the engine: `hr.optimize` and the `torch.compile` backend.

    recorder ── aliasing ── matching ── stretches ── emitting ── networks
    PyTorch's   who shares  fused       the longest  the new     folded weights,
    operators   memory      layers      native runs  graph       shared and watched

Only this file can be imported without PyTorch.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headrace._models.module import OptimizedModel


def optimize(model: Any, example: Any) -> "OptimizedModel":
    """A faster `torch.nn.Module` for CPU inference, made from a copy of `model`.

    `model` must be in evaluation mode. `example` is a tensor, a tuple of arguments or a dictionary of keyword
    arguments. The result takes whatever `model` takes, also in other sizes.
    """
    if not find_spec("torch"):
        raise ImportError("optimize needs PyTorch: run `pip install torch`")
    from headrace._models.module import optimized

    return optimized(model, example)
