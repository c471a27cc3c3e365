"""Gradients for a compiled model outside `torch.no_grad()`, at no cost until they are asked for."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

Function = Callable[..., Sequence[Any]]


def with_gradients(
    fast: Function, original: Function, differentiable: Sequence[bool], inputs: Sequence[Any]
) -> list[Any]:
    """The results of `fast`. A backward pass runs and differentiates `original`, which has no effects."""
    return list(_Recompute.apply(fast, original, differentiable, *inputs))


class _Recompute(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        ctx: Any, fast: Function, original: Function, differentiable: Sequence[bool], *inputs: Any
    ) -> Any:
        ctx.original = original
        # Zeros for an unused result would reach weights that have no gradient, and could turn into NaN.
        ctx.set_materialize_grads(False)
        ctx.sizes = [None if isinstance(each, torch.Tensor) else each for each in inputs]
        ctx.save_for_backward(*(each if isinstance(each, torch.Tensor) else None for each in inputs))
        # Autograd forbids writing to a result that is a view, and these are views only of temporary tensors.
        results = [each.detach() if isinstance(each, torch.Tensor) else each for each in fast(*inputs)]
        constant = (each for each, flows in zip(results, differentiable, strict=True) if not flows)
        ctx.mark_non_differentiable(*(each for each in constant if isinstance(each, torch.Tensor)))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        needs = ctx.needs_input_grad[3:]
        with torch.enable_grad():
            # Each gets a node of its own, so that an input which comes from another is not counted twice.
            saved = zip(ctx.saved_tensors, ctx.sizes, strict=True)
            inputs = [size if tensor is None else tensor.view_as(tensor) for tensor, size in saved]
            results = ctx.original(*inputs)
        flowing = [place for place, gradient in enumerate(gradients) if gradient is not None]
        found = iter(
            torch.autograd.grad(
                [results[place] for place in flowing],
                [each for each, needed in zip(inputs, needs, strict=True) if needed],
                [gradients[place] for place in flowing],
                allow_unused=True,
                create_graph=torch.is_grad_enabled(),
            )
        )
        return None, None, None, *(next(found) if needed else None for needed in needs)
