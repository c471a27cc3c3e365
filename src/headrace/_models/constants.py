"""Values that depend only on weights, such as a standardised kernel or a frozen batch norm's scale."""

import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from torch.fx import Node
from torch.fx.node import map_aggregate, map_arg

from headrace._models.aliasing import Aliasing
from headrace._models.recording import SYMBOLS, aten, leaves_of

_UNINITIALISED = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided}


@dataclass(frozen=True)
class Weight:
    """The tensor at this place in a list of weights."""

    place: int


@dataclass(frozen=True)
class Computed:
    """An operator's result. Equal formulas compare equal, whichever recording they come from."""

    op: Any
    args: tuple[Any, ...]
    kwargs: tuple[tuple[str, Any], ...]


def constant_nodes(graph: Any, weights: Collection[Node], aliasing: Aliasing) -> set[Node]:
    """The nodes that have the same value in every call, given these placeholders that do."""
    constants = {weight for weight in weights if weight not in aliasing.written}
    for node in graph.nodes:
        if node.op != "call_function" or node in aliasing.effects or aliasing.owner(node) in aliasing.written:
            continue
        if node.target is not operator.getitem and node.target.overloadpacket in _UNINITIALISED:
            continue
        if constants.issuperset(node.all_input_nodes) and not is_symbolic((node.args, node.kwargs)):
            constants.add(node)
    return constants


def is_symbolic(values: Any) -> bool:
    return any(isinstance(leaf, SYMBOLS) for leaf in leaves_of(values))


def formula_of(value: Any, weights: list[Node]) -> Any:
    """`value` with a formula for each constant node in it. Adds the placeholders it needs to `weights`."""

    def formula(node: Node) -> Weight | Computed:
        if node.op != "placeholder":
            return Computed(
                node.target, formula_of(node.args, weights), formula_of(tuple(node.kwargs.items()), weights)
            )
        if node not in weights:
            weights.append(node)
        return Weight(weights.index(node))

    return map_arg(value, formula)


def evaluate(value: Any, weights: Sequence[Any]) -> Any:
    """`value` with a tensor for each formula in it."""

    def result(leaf: Any) -> Any:
        if isinstance(leaf, Computed):
            return leaf.op(*evaluate(leaf.args, weights), **dict(evaluate(leaf.kwargs, weights)))
        return weights[leaf.place] if isinstance(leaf, Weight) else leaf

    return map_aggregate(value, result)
