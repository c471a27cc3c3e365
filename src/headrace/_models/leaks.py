"""Repairs the fake tensors that a model's code has kept from a recording, as a global `lru_cache` would."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_aggregate

from headrace._models.recording import SYMBOLS, Recording


def make_real(leaked: Sequence[tuple[Any, Node]], recording: Recording, inputs: Sequence[Any]) -> None:
    """Turns each fake tensor into the real one that its node gives for these inputs, wherever it is held."""
    given = zip((*recording.inputs, *recording.found), (*inputs, *recording.found.values()), strict=True)
    with torch.inference_mode(False), torch.no_grad():
        values = {node: value.clone() if isinstance(value, torch.Tensor) else value for node, value in given}

        def value_of(argument: Any) -> Any:
            if isinstance(argument, Node):
                return values[argument]
            return argument.node.hint if isinstance(argument, SYMBOLS) else argument

        for node in recording.graph.nodes:
            if node.op == "call_function":
                args, kwargs = map_aggregate((node.args, node.kwargs), value_of)
                values[node] = node.target(*args, **kwargs)
        for fake, node in leaked:
            torch._C._swap_tensor_impl(fake, values[node].detach())
            fake.__class__, fake.__dict__ = torch.Tensor, {}
