"""`torch.compile(model, backend="headrace")`.

Dynamo guards the shapes and the Python state, and passes the weights to a graph as arguments. One graph so
serves every instance of a class, and weights may change between any two calls.
"""

import logging
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch._guards import detect_fake_mode

from headrace._conv.tracing import is_traced
from headrace._models.gradients import with_gradients
from headrace._models.program import FoldedWeights, Program, sign_of_training
from headrace._models.recorder import Recorder
from headrace._models.recording import PLAIN_TENSORS, Layout, NotRecordableError

_log = logging.getLogger("headrace")


def backend(graph_module: Any, example_inputs: Sequence[Any]) -> Any:
    """The entry point. A graph that the engine cannot help with runs as it is."""
    try:
        compiled = _CompiledGraph(graph_module, example_inputs)
    except NotRecordableError as refusal:
        _log.warning("a graph of torch.compile stays with PyTorch, since %s", refusal)
        return graph_module.forward
    return compiled if compiled.program.recipes else graph_module.forward


class _CompiledGraph:
    def __init__(self, graph_module: Any, example_inputs: Sequence[Any]) -> None:
        _check_state(graph_module)
        _fix_floats(graph_module)
        placeholders = graph_module.graph.find_nodes(op="placeholder")
        inputs = [
            _input_of(node, example) for node, example in zip(placeholders, example_inputs, strict=True)
        ]
        fake_mode = detect_fake_mode(example_inputs)
        recording = Recorder(fake_mode and fake_mode.shape_env).record(graph_module.forward, inputs)
        if sign := sign_of_training(recording.graph):
            raise ValueError(
                f"the model is in training mode, in which it {sign}; the headrace backend is for "
                "inference, so call model.eval() first"
            )
        self._places = [place for place, example in enumerate(example_inputs) if _is_weight(example)]
        self.program = Program(recording, [recording.inputs[place] for place in self._places])
        self._found = tuple(recording.found.values())
        self._original = graph_module.forward
        self._differentiable = _differentiable_outputs(graph_module)
        # Whether a backward pass could not simply run the graph again.
        has_gradients = torch.is_grad_enabled() and any(
            _needs_gradient(node) for node in graph_module.graph.nodes if node.op != "placeholder"
        )
        self._needs_autograd = has_gradients and (self.program.has_effects or self.program.returns_aliases)
        self._instances: dict[tuple[int, ...], tuple[FoldedWeights, list[Any]]] = {}

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        if is_traced() or self._needs_autograd:
            return list(self._original(*inputs))
        if not any(self._differentiable):
            with torch.no_grad():
                return self._run(*inputs)
        return with_gradients(self._run, self._original, self._differentiable, inputs)

    def _run(self, *inputs: Any) -> list[Any]:
        weights = [inputs[place] for place in self._places]
        values, key = (*inputs, *self._found), tuple(map(id, weights))
        folded, _ = self._instances.get(key, (None, None))
        if folded is None or not folded.matches(values):
            instances = self._instances
            instances.pop(key, None)
            del folded  # So that the old kernels go before the new ones come.
            folded = FoldedWeights(self.program, values)
            references = [weakref.ref(weight, lambda _: instances.pop(key, None)) for weight in weights]
            instances[key] = folded, references
        return list(self.program.forward(folded.networks, values))


def _is_weight(example: Any) -> bool:
    """Dynamo marks the tensors that it takes from a module."""
    is_static = isinstance(example, torch.nn.Parameter) or hasattr(example, "_dynamo_static_input_type")
    return is_static and example.is_cpu


def _input_of(placeholder: Any, example: Any) -> Any:
    value = placeholder.meta["example_value"]
    if isinstance(example, torch.Tensor) and type(example) in PLAIN_TENSORS:
        return Layout.of(value)
    if isinstance(value, int | torch.SymInt):
        return value
    raise NotRecordableError(f"it is given a {type(example).__name__}")


def _check_state(graph_module: Any) -> None:
    """The program neither follows nor leaves behind any change to the thread's state."""
    if torch.is_autocast_enabled("cpu"):
        raise NotRecordableError("autocast is on")
    switches = graph_module.graph.find_nodes(op="call_function", target=torch._C._set_grad_enabled)
    if switches and switches[-1].args[0] != torch.is_grad_enabled():
        raise NotRecordableError("it turns gradients on or off for the code after it")


def _fix_floats(graph_module: Any) -> None:
    """With `dynamic=True`, Dynamo passes even batch norm's epsilon as a tensor. This guards its value."""
    for node in graph_module.graph.find_nodes(op="call_method", target="item"):
        value = node.meta.get("example_value")
        if isinstance(value, float) or (isinstance(value, torch.SymFloat) and value.node.has_hint()):
            number = float(value)
            for user in list(node.users):
                user.args, user.kwargs = torch.fx.node.map_arg(
                    (user.args, user.kwargs),
                    lambda operand: number if operand is node else operand,  # noqa: B023
                )
            graph_module.graph.erase_node(node)
    graph_module.recompile()


def _differentiable_outputs(graph_module: Any) -> list[bool]:
    [output] = graph_module.graph.find_nodes(op="output")
    return list(map(_needs_gradient, output.args[0]))


def _needs_gradient(node: Any) -> bool:
    value = getattr(node, "meta", {}).get("example_value")
    return isinstance(value, torch.Tensor) and value.requires_grad
