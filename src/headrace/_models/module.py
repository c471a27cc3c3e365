"""The module that `hr.optimize` returns."""

import sys
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.export._unlift import _StatefulGraphModule as ExportedModule
from torch.utils._pytree import tree_map_only

from headrace._models import copies, report
from headrace._models.program import sign_of_training
from headrace._models.report import LayerProfile
from headrace._models.runner import Observer, Runner, observer, remove_runners
from headrace._models.signatures import PLAIN_VALUES


def optimized(model: Any, example: Any) -> "OptimizedModel":
    if isinstance(model, torch._dynamo.OptimizedModule):
        model = model._orig_mod
    if isinstance(model, OptimizedModel):
        model = model._copy
    _check(model)
    fast = OptimizedModel(model)
    if isinstance(example, Mapping):  # Such as what a Hugging Face processor returns.
        example = dict(example)
    # The model may write to its inputs.
    example = tree_map_only(torch.Tensor, lambda tensor: tensor.detach().clone(), example)
    if isinstance(example, dict):
        fast.explain(**example)
    else:
        fast.explain(*example if isinstance(example, tuple) else (example,))
    return fast


class OptimizedModel(torch.nn.Module):  # type: ignore[misc]
    """A frozen copy of a model, for inference on the CPU. It has no parameters or submodules of its own.

    Attributes that it lacks, such as `num_classes`, are read from the copy, unless they could change it.

    It holds the copied weights, their folded form and the transformed kernels. Delete the original to free
    its memory.

    - Calls from several threads run at once. Under autocast, `torch.func` or a global hook, a call runs in
      PyTorch.
    - `state_dict` has the original's names, and `load_state_dict` folds the weights again.
    - A pickled, saved or deep copy records the model again in its first call.
    - Exporting or tracing it gives the original model's graph, without the engine.
    - Under `torch.compile` it runs in the engine behind a graph break, so `fullgraph=True` raises.
    - Setting one of the original's attributes raises `AttributeError`. `train()` raises `RuntimeError`, as
      does a move to another dtype or device.
    """

    _is_optimized = True  # A model that holds this one leaves it to itself.

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.training = False
        self._explanation = ""
        self._adopt(copies.private_copy(model))

    def _adopt(self, copy: Any) -> None:
        remove_runners(copy)
        copies.settle_weights(copy)
        copy.forward = Runner(copy, "")
        self._release()
        # Not as a submodule, which `parameters()` and `apply` would reach.
        object.__setattr__(self, "_copy", copy)

    def _release(self) -> None:
        """A module and its runner refer to each other, which would keep the weights for a while."""
        if "_copy" in vars(self):
            remove_runners(self._copy)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing():  # At exit, this module's globals may be gone already.
            self._release()

    def __copy__(self) -> "OptimizedModel":
        return self

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling() and not torch.compiler.is_exporting():
            return _outside_the_compiler(self._copy, args, kwargs)
        return self._copy(*args, **kwargs)

    def explain(self, *args: Any, **kwargs: Any) -> str:
        """What runs where, and why: for a call with these arguments, or else for the last that were given."""
        if args or kwargs or not self._explanation:
            self._explanation = report.explanation(self._observe(Observer(None), args, kwargs).parts)
        return self._explanation

    def profile(self, *args: Any, **kwargs: Any) -> list[LayerProfile]:
        """The time of each fused layer and of each operator of PyTorch's, in a call with these arguments."""
        return self._observe(Observer([]), args, kwargs).rows or []

    def _observe(self, watcher: Observer, args: Any, kwargs: Any) -> Observer:
        token = observer.set(watcher)
        try:
            with torch.no_grad():
                self._copy(*args, **kwargs)
        finally:
            observer.reset(token)
        return watcher

    def train(self, mode: bool = True) -> "OptimizedModel":
        if mode:
            raise RuntimeError(
                "an optimized model cannot be trained, since its batch norms are folded into its weights; "
                "train the original, and optimize it again"
            )
        return self

    def extra_repr(self) -> str:
        return type(self._copy).__name__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or any(
            name in own for own in (self._modules, self._parameters, self._buffers)
        ):
            return super().__getattr__(name)
        value = getattr(self._copy, name)
        if isinstance(value, torch.Tensor) or callable(value):
            raise AttributeError(f"an optimized model does not expose {name!r}; use the original model's")
        if type(value) not in PLAIN_VALUES:  # As in `fast.config.return_dict = False`.
            self._copy.forward.expect_change()
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        is_own = name.startswith("_") or name in vars(self) or hasattr(type(self), name)
        if not is_own and hasattr(vars(self).get("_copy"), name):
            raise AttributeError(
                f"an optimized model is a frozen copy, so setting {name!r} would have no effect; "
                "set it on the original model, and optimize that again"
            )
        super().__setattr__(name, value)

    def _apply(self, fn: Callable[[Any], Any], recurse: bool = True) -> "OptimizedModel":
        """Behind `to`, `half`, `cuda` and the like, which may leave the weights as they are."""
        for dtype, device in {(tensor.dtype, tensor.device) for tensor in copies.tensors_of(self._copy)}:
            moved = fn(torch.empty(0, 0, 0, 0, dtype=dtype, device=device))
            if (moved.dtype, moved.device) != (dtype, device):
                raise RuntimeError(
                    f"an optimized model cannot become {moved.dtype} on {moved.device}; "
                    "convert the original model"
                )
        return self

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        """Copies, under the original model's names."""
        state = self._copy.state_dict(prefix=prefix)
        destination.update(tree_map_only(torch.Tensor, torch.clone, dict(state)))
        getattr(destination, "_metadata", {}).update(state._metadata)

    def _load_from_state_dict(
        self,
        state_dict: Any,
        prefix: str,
        local_metadata: Any,
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Into a new copy, so that calls under way end with the weights that they began with."""
        own: Any = OrderedDict(
            (key.removeprefix(prefix), value) for key, value in state_dict.items() if key.startswith(prefix)
        )
        copy = copies.private_copy(self._copy)
        # The layers' versions, which some need. A parent does not hand them down.
        own._metadata = getattr(copy.state_dict() if prefix else state_dict, "_metadata", None)
        missing, unexpected = copy.load_state_dict(own, strict=False)
        missing_keys += [prefix + key for key in missing]
        unexpected_keys += [prefix + key for key in unexpected]
        self._adopt(copy)


@torch.compiler.disable(
    reason="an optimized model runs outside the graph; compile the original model instead"
)  # type: ignore[untyped-decorator]
def _outside_the_compiler(copy: Any, args: Any, kwargs: Any) -> Any:
    return copy(*args, **kwargs)


def _check(model: Any) -> None:
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    if isinstance(model, torch.jit.ScriptModule):
        raise TypeError("model is TorchScript, whose layers cannot be read; pass the original module")
    _check_mode(model)
    for tensor in copies.tensors_of(model):
        if torch.nn.parameter.is_lazy(tensor):
            raise ValueError("the model has lazy layers without weights yet; call it once first")
        if not tensor.is_cpu:
            raise ValueError(f"the model has weights on {tensor.device}; move it with model.cpu()")


def _check_mode(model: Any) -> None:
    if isinstance(model, ExportedModule):  # Its mode is part of its graph, and `training` is always true.
        if sign := sign_of_training(model.graph):
            raise ValueError(
                f"the model was exported in training mode, in which it {sign}; "
                "call model.eval() and export it again"
            )
        return
    for path, module in model.named_modules():
        if module.training:
            which = f"the submodule {path}" if path else "the model"
            raise ValueError(
                f"{which} is in training mode, in which batch norm and dropout cannot be folded; "
                "call model.eval() first"
            )
