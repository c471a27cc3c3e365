"""Records one module's `forward` and rewrites it, if a graph can do all that the Python code does."""

import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._pytree import tree_unflatten

from headrace._models import copies, snapshot
from headrace._models.aliasing import is_random, written_by
from headrace._models.leaks import make_real
from headrace._models.program import FoldedWeights, Program
from headrace._models.recorder import Recorder
from headrace._models.recording import SYMBOLS, Layout, NotRecordableError, Recording
from headrace._models.report import LayerProfile
from headrace._models.signatures import PLAIN_VALUES, Call, FreeSizes, flatten


class _Trace(NamedTuple):
    recording: Recording
    nesting: Any  # Of the results, or None for a single one.


class Capture:
    """A module's program with its weights. With `free`, it is for all sizes that meet its `conditions`."""

    def __init__(self, module: Any, trace: _Trace, free: FreeSizes | None = None) -> None:
        recording, self._nesting = trace
        own = set(map(id, copies.tensors_of(module)))
        self.program = Program(recording, [node for node, real in recording.found.items() if id(real) in own])
        if self.program.writes_weights:
            raise NotRecordableError("it writes to its own weights or buffers")
        self.conditions = free.conditions() if free else None
        self._found = tuple(recording.found.values())
        self._foreign = [real for real in self._found if id(real) not in own]
        self._only_found = (*[None] * len(recording.inputs), *self._found)
        self._weights = FoldedWeights(self.program, self._only_found)

    def __call__(self, leaves: Sequence[Any], rows: list[LayerProfile] | None) -> Any:
        """The module's result. With `rows`, it adds the time of each part to them."""
        values = (*leaves, *self._found)
        if rows is None:
            results = self.program.forward(self._weights.networks, values)
        else:
            results = self.program.profile(self._weights.networks, values, rows)
        return results[0] if self._nesting is None else tree_unflatten(results, self._nesting)

    def is_current(self) -> bool:
        return self._weights.matches(self._only_found)

    def needs_gradients(self) -> bool:
        """Whether it uses a tensor from outside the module that needs them."""
        return any(tensor.requires_grad for tensor in self._foreign)


def capture(module: Any, forward_of: Callable[[Any], Any], call: Call, is_free: Sequence[bool]) -> Capture:
    """For calls like `call`, and if possible for other values of the sizes that `is_free` marks.

    `forward_of` gives the Python `forward` of a copy of the module.
    """
    for path, inner in module.named_modules():
        if inner is not module and (inner._forward_pre_hooks or inner._forward_hooks):
            raise NotRecordableError(f"{path} has a hook")
        if getattr(type(inner), "_is_optimized", False):
            raise NotRecordableError(f"{path} is optimized already")
    # A cache outside the module keeps a tensor only the first time.
    exact = _trace(module, forward_of, call) or _trace(module, forward_of, call)
    if exact is None:
        raise NotRecordableError("it keeps a tensor beyond the call")
    if any(map(is_random, exact.recording.graph.nodes)):  # It may seed the generator, which no graph shows.
        raise NotRecordableError("it draws random numbers")
    if any(is_free):
        free = FreeSizes(call, is_free)
        try:  # Some code takes only plain numbers for sizes, or treats others differently.
            general = _trace(module, forward_of, call, free)
            if general and general.nesting == exact.nesting and _outline(general) == _outline(exact):
                return Capture(module, general, free)
        except NotRecordableError:
            pass
    return Capture(module, exact)


def _trace(
    module: Any, forward_of: Callable[[Any], Any], call: Call, free: FreeSizes | None = None
) -> _Trace | None:
    """None if the code has kept one of the recording's tensors."""
    recorder, nestings = Recorder(free.shape_env if free else None), []

    def run(*leaves: Any) -> Sequence[Any]:
        scratch = copies.scratch_copy(module)
        _announce_modules(scratch, recorder)
        results, nesting = _run_checked(scratch, forward_of(scratch), call, leaves)
        nestings.append(None if nesting.is_leaf() else nesting)
        return list(results)

    layouts = [Layout.of(leaf) if isinstance(leaf, torch.Tensor) else leaf for leaf in call.leaves]
    try:
        recording = recorder.record(run, free.inputs if free else layouts)
    finally:
        leaked = recorder.leaked()
        if leaked:
            make_real(leaked, recorder.recording, call.leaves)
    return None if leaked else _Trace(recording, *nestings)


def _run_checked(module: Any, forward: Any, call: Call, leaves: Sequence[Any]) -> tuple[list[Any], Any]:
    """Gives the results and their nesting, if they were the call's only effect in Python."""
    attributes, randomness = snapshot.Attributes(module), _state_of_randomness()
    args, kwargs = call.arguments(leaves)
    results, nesting = flatten(forward(*args, **kwargs))
    if (path := attributes.changed()) is not None:
        raise NotRecordableError(f"it changes its attribute {path}")
    if _state_of_randomness() != randomness:
        raise NotRecordableError("it draws random numbers")
    if list(map(id, flatten((args, kwargs))[0])) != list(map(id, leaves)):
        raise NotRecordableError("it changes a list or dictionary that it is given")
    for result in results:
        if not isinstance(result, (torch.Tensor, *SYMBOLS)) and type(result) not in PLAIN_VALUES:
            raise NotRecordableError(f"it returns a {type(result).__name__}")
    return results, nesting


def _outline(trace: _Trace) -> list[Any]:
    """The operators that compute something, with their shapes in the recorded call."""
    nodes = (
        node for node in trace.recording.graph.nodes if node.op == "call_function" and "layout" in node.meta
    )
    return [
        (
            node.target,
            [size if isinstance(size, int) else size.node.hint for size in node.meta["layout"].shape],
        )
        for node in nodes
        if node.meta["base"] is None or written_by(node)
    ]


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
