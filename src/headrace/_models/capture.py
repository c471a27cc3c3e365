"""Records one module's `forward` and rewrites it, if a graph can do all that the Python code does."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

from headrace._models import snapshot
from headrace._models.program import FoldedWeights, Program
from headrace._models.recording import SYMBOLS, Layout, NotRecordableError, Recorder
from headrace._models.report import LayerProfile
from headrace._models.signatures import PLAIN_VALUES, Call, Conditions, FreeSizes


class Capture:
    """A module's program with its weights, for calls like `call`. The sizes that `is_free` marks may vary.

    `forward_of` gives the Python `forward` of a copy of the module.
    """

    def __init__(
        self, module: Any, forward_of: Callable[[Any], Any], call: Call, is_free: Sequence[bool] = ()
    ) -> None:
        for path, inner in module.named_modules():
            if inner is not module and snapshot.has_hooks(inner):
                raise NotRecordableError(f"{path} has a hook")
        free = FreeSizes(call, is_free) if any(is_free) else None
        inputs = free.inputs if free else [_layout_or_value(leaf) for leaf in call.leaves]
        recorder = Recorder(free.shape_env if free else None)
        recording = recorder.record(
            lambda *leaves: self._run(module, forward_of, call, leaves, recorder), inputs
        )

        own = set(map(id, snapshot.tensors_of(module)))
        self.program = Program(recording, [node for node, real in recording.found.items() if id(real) in own])
        if self.program.writes_weights:
            raise NotRecordableError("it writes to its own weights or buffers")
        self.conditions: Conditions | None = free.conditions() if free else None
        self._found = tuple(recording.found.values())
        self._foreign = [real for real in self._found if id(real) not in own]
        self._weights = FoldedWeights(self.program, (*call.leaves, *self._found))
        self._inputs = len(call.leaves)

    def __call__(self, leaves: Sequence[Any], rows: list[LayerProfile] | None) -> Any:
        """The module's result. With `rows`, it adds the time of each part to them."""
        values = (*leaves, *self._found)
        if rows is None:
            results = self.program.forward(self._weights.networks, values)
        else:
            results = self.program.profile(self._weights.networks, values, rows)
        return results[0] if self._nesting is None else tree_unflatten(results, self._nesting)

    def has_current_weights(self) -> bool:
        return self._weights.matches((*[None] * self._inputs, *self._found))

    def needs_gradients(self) -> bool:
        """Whether it uses a tensor from outside the module that needs them."""
        return any(tensor.requires_grad for tensor in self._foreign)

    def _run(
        self,
        module: Any,
        forward_of: Callable[[Any], Any],
        call: Call,
        leaves: Sequence[Any],
        recorder: Recorder,
    ) -> list[Any]:
        scratch = snapshot.scratch_copy(module)
        _announce_modules(scratch, recorder)
        attributes, randomness = snapshot.Attributes(scratch), _state_of_randomness()
        args, kwargs = call.arguments(leaves)
        results, nesting = tree_flatten(forward_of(scratch)(*args, **kwargs))

        if path := attributes.changed():
            raise NotRecordableError(f"it changes its attribute {path}")
        if _state_of_randomness() != randomness:
            raise NotRecordableError("it draws random numbers in Python")
        after = tree_flatten((args, kwargs))[0]
        if list(map(id, after)) != list(map(id, leaves)):
            raise NotRecordableError("it changes a list or dictionary that it is given")
        for result in results:
            if not isinstance(result, (torch.Tensor, *SYMBOLS, *PLAIN_VALUES)) or _has_no_literal(result):
                raise NotRecordableError(f"it returns a {type(result).__name__}")
        self._nesting = None if nesting.is_leaf() else nesting
        return list(results)


def _layout_or_value(leaf: Any) -> Any:
    return Layout.of(leaf) if isinstance(leaf, torch.Tensor) else leaf


def _has_no_literal(value: Any) -> bool:
    """Whether a graph's code could not spell the value."""
    return isinstance(value, PLAIN_VALUES) and type(value) not in PLAIN_VALUES


def _state_of_randomness() -> tuple[Any, ...]:
    state: Any = np.random.get_state(legacy=False)["state"]
    return random.getstate(), repr(state.get("pos")), np.asarray(state.get("key", ())).tobytes()


def _announce_modules(model: Any, recorder: Recorder) -> None:
    """Keeps `recorder.module` at the path of the module that is running."""
    paths = [""]

    def enter(path: str) -> None:
        paths.append(path)
        recorder.module = path

    def leave(*_: Any) -> None:
        paths.pop()
        recorder.module = paths[-1]

    for path, module in model.named_modules():
        if module is not model and not isinstance(module, torch.jit.ScriptModule):
            module.register_forward_pre_hook(lambda *_, path=path: enter(path))
            module.register_forward_hook(leave)
