"""Which nodes of a recording share memory, which write to it, and whose strides therefore matter.

The engine's results are channels-last, and PyTorch's operators pass that layout on. Most code cannot tell.
Where it could, the tensor that owns the memory gets the strides that it had in the original, and all views
of it then behave as they did.
"""

import operator
from collections import defaultdict
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from headrace._models.recording import arguments_of, aten, layout_of

# The in-place operators that a layer can absorb, with their twins that make a new tensor.
_OUT_OF_PLACE = {
    getattr(getattr(aten, f"{name}_"), overload): getattr(getattr(aten, name), overload)
    for overload, names in {
        "default": "relu relu6 hardtanh leaky_relu silu hardswish gelu sigmoid hardsigmoid clamp clamp_min",
        "Tensor": "add sub mul div",
    }.items()
    for name in names.split()
}
_READS_STRIDES = {
    aten.as_strided,
    aten.as_strided_,
    aten.as_strided_copy,
    aten.as_strided_scatter,
    aten._reshape_alias,
    aten.resize_,
    aten.resize_as_,
    aten.set_,
    aten.view_as_complex,
}


class Aliasing:
    """Analyses a graph, and turns its in-place arithmetic into plain arithmetic where nothing can tell."""

    def __init__(self, graph: Any) -> None:
        self._nodes = list(graph.nodes)
        self.position = {node: place for place, node in enumerate(self._nodes)}
        self.in_place: dict[Node, Any] = {}  # The operator that each rewritten node had.
        self._owner: dict[Node, Node] = {}
        self._sharers: dict[Node, list[Node]] = defaultdict(list)
        self.written: set[Node] = set()  # Owners.
        self.effects: set[Node] = set()  # Nodes that must run, and in their place among the others.
        for node in self._nodes:
            if self._can_be_out_of_place(node):
                self.in_place[node], node.target = node.target, _OUT_OF_PLACE[node.target]
                node.meta["base"] = None
            base = node.meta.get("base")
            self._owner[node] = self._owner[base] if base else node
            self._sharers[self._owner[node]].append(node)
            targets = written_by(node)
            self.written.update(self._owner[target] for target in targets)
            if targets or _has_other_effect(node):
                self.effects.add(node)

    def owner(self, node: Node) -> Node:
        """The node that allocated this node's memory."""
        return self._owner[node]

    def exposed(self) -> set[Node]:
        """The owners whose strides the caller, or an operator, could notice."""
        owners = {owner for owner in self.written if self._has_views(owner) or may_be_view(owner)}
        for node in self._nodes:
            if reads_strides(node):
                owners.update(self._owner[operand] for operand in node.all_input_nodes)
        return {owner for owner in owners if owner.op != "placeholder" and "layout" in owner.meta}

    def _has_views(self, owner: Node) -> bool:
        return any(node not in self.effects for node in self._sharers[owner][1:])

    def _can_be_out_of_place(self, node: Node) -> bool:
        if node.target not in _OUT_OF_PLACE:
            return False
        target = node.args[0]
        if self._owner[target] is not target or target.op == "placeholder":
            return False
        if any(layout_of(operand).dtype != torch.float32 for operand in node.all_input_nodes):
            return False
        readers = (user for sharer in self._sharers[target] for user in sharer.users)
        return all(self.position[reader] <= self.position[node] for reader in readers)


def may_be_view(node: Node) -> bool:
    """Whether the operator returns a view of some layouts, as `reshape` does, and may copy others."""
    if node.target is operator.getitem:
        return may_be_view(node.args[0])
    return _is_operator(node) and any(result.alias_info for result in node.target._schema.returns)


def reads_strides(node: Node) -> bool:
    """Whether the node, which may be the graph's output, could behave differently with another layout."""
    if not _is_operator(node):
        return bool(node.op == "output")
    op = node.target
    return bool(
        op.namespace not in ("aten", "headrace")
        or op.overloadpacket in _READS_STRIDES
        or op is aten.view.dtype
        or is_random(node)
    )


def is_random(node: Node) -> bool:
    if not _is_operator(node) or torch.Tag.nondeterministic_seeded not in node.target.tags:
        return False
    arguments = arguments_of(node)  # Attention and recurrent layers have the tag for their dropout.
    return all(arguments.get(name, True) for name in ("dropout_p", "train", "training"))


def updates_statistics(node: Node) -> bool:
    """Whether it is a normalisation in training mode, whose schema does not admit that it writes."""
    if not _is_operator(node):
        return False
    arguments = arguments_of(node)
    is_training = arguments.get("training") or arguments.get("use_input_stats")
    return bool(is_training and arguments.get("running_mean") is not None)


def _is_operator(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def written_by(node: Node) -> list[Node]:
    """The operands that the node writes to."""
    if not _is_operator(node):
        return []
    names = [
        each.name for each in node.target._schema.arguments if each.alias_info and each.alias_info.is_write
    ]
    if updates_statistics(node):
        names += ["running_mean", "running_var"]
    targets: list[Node] = []
    map_arg([arguments_of(node)[name] for name in names], targets.append)
    return targets


def _has_other_effect(node: Node) -> bool:
    if not _is_operator(node):
        return False
    return (
        is_random(node)
        or not node.target._schema.returns
        or node.target.namespace not in ("aten", "headrace")
    )
