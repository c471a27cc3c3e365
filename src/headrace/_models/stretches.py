"""Cuts a recording into stretches, each of which the engine runs in one call, and the nodes between them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from torch.fx import Node

from headrace._models.aliasing import Aliasing
from headrace._models.layers import Image, Layer
from headrace._models.recording import layout_of


@dataclass(frozen=True, eq=False)
class Stretch:
    """Layers of one batch size, what they read from PyTorch, and those whose results PyTorch reads."""

    layers: list[Layer]
    inputs: list[Image]
    outputs: list[Layer]


def schedule(graph: Any, layers: list[Layer], aliasing: Aliasing) -> list[Node | Stretch]:
    """All that the output or an effect needs, in an order that makes the stretches as long as they can be.

    Work is done in turns: PyTorch's at even numbers, the engine's at odd ones. Each piece takes the first
    turn of its kind in which its operands are ready, and none moves past an effect.
    """
    layer_of = {layer.result: layer for layer in layers}
    needed = _needed(graph, layer_of, aliasing)
    turns: dict[Node, int] = {}
    nodes: dict[int, list[Node]] = defaultdict(list)
    floor = last = 0
    for node in graph.nodes:
        if node not in needed or node.op != "call_function":
            continue
        is_layer = node in layer_of
        turn = max([floor, *(turns.get(operand, 0) for operand in _operands(node, layer_of))])
        if node in aliasing.effects:
            turn = last
        elif is_layer and any(isinstance(image.source, Node) for image in layer_of[node].operands):
            # A layer's result that is wanted with other axes goes out to PyTorch and comes back.
            outside = (image.source for image in layer_of[node].operands if isinstance(image.source, Node))
            turn = max([turn, *(turns.get(source, 0) + turns.get(source, 0) % 2 for source in outside)])
        turns[node] = turn = turn + (turn % 2 != is_layer)
        nodes[turn].append(node)
        last = max(last, turn)
        if node in aliasing.effects:
            floor = turn

    batches: dict[int, dict[str, list[Layer]]] = defaultdict(lambda: defaultdict(list))
    for turn in range(1, last + 1, 2):
        for node in nodes[turn]:
            batches[turn][str(_batch_of(layer_of[node]))].append(layer_of[node])
    group_of = {layer: id(group) for turn in batches.values() for group in turn.values() for layer in group}
    leaving = set()
    for node in needed:
        reader = layer_of.get(node)
        for source in [image.source for image in reader.operands] if reader else node.all_input_nodes:
            if isinstance(source, Node):
                leaving.add(layer_of.get(source))
            elif reader and group_of[source] != group_of[reader]:
                leaving.add(source)

    order: list[Node | Stretch] = []
    for turn in range(last + 1):
        order += [_stretch(group, leaving) for group in batches[turn].values()] if turn % 2 else nodes[turn]
    return order


def node_of(image: Image) -> Node:
    return image.source.result if isinstance(image.source, Layer) else image.source


def _operands(node: Node, layer_of: dict[Node, Layer]) -> list[Node]:
    if node in layer_of:
        return [node_of(image) for image in layer_of[node].operands]
    operands: list[Node] = node.all_input_nodes
    return operands


def _needed(graph: Any, layer_of: dict[Node, Layer], aliasing: Aliasing) -> set[Node]:
    needed = set(aliasing.effects)
    for node in reversed(graph.nodes):
        if node.op == "output" or node in needed:
            needed.update([node, *_operands(node, layer_of)])
    return needed


def _batch_of(layer: Layer) -> Any:
    """A number, or a symbolic size in its simplest form."""
    size = layout_of(layer.result).shape[layer.axes.index(0)] if 0 in layer.axes else 1
    return size if isinstance(size, int) else size.node.shape_env.simplify(size.node.expr)


def _stretch(layers: list[Layer], leaving: set[Layer | None]) -> Stretch:
    inside = set(layers)
    operands = (image for layer in layers for image in layer.operands)
    inputs = dict.fromkeys(outside(image) for image in operands if image.source not in inside)
    return Stretch(layers, list(inputs), [layer for layer in layers if layer in leaving])


def outside(image: Image) -> Image:
    """The tensor in which PyTorch holds the image."""
    return Image(image.source.result, image.source.axes) if isinstance(image.source, Layer) else image
