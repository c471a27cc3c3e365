"""What `explain` and `profile` say about the parts of a model."""

import operator
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from torch.fx import Node

from headrace._models.layers import Layer
from headrace._models.recording import CONVOLUTIONS, arguments_of, aten, layout_of

Engine = Literal["headrace", "pytorch"]

_NAME_WIDTH = 48  # A longer name pushes its own line out, and not every line.


class LayerProfile(NamedTuple):
    """The time of one fused layer of the engine, or of one of PyTorch's operators."""

    name: str
    kind: str
    engine: Engine
    algorithm: str | None
    seconds: float


class Part(NamedTuple):
    """A fused layer or an operator. The remark says what it absorbed, or why PyTorch keeps it."""

    name: str
    kind: str
    engine: Engine
    remark: str = ""


def engine_part(layer: Layer) -> Part:
    kind = "pool" if layer.weight is None else _kind_of(layer.first)
    return Part(
        layer.first.meta["module"], kind, "headrace", " ".join(f"+ {word}" for word in layer.absorbed)
    )


def pytorch_part(node: Node, reason: str | None) -> Part:
    return Part(node.meta["module"], _kind_of(node), "pytorch", f"since {reason}" if reason else "")


def is_free(node: Node) -> bool:
    """Whether the node only picks a result or makes a view that is possible in every layout."""
    return node.target in (operator.getitem, aten.permute.default, aten.transpose.int, aten.detach.default)


def explanation(groups: Sequence[Sequence[Part]]) -> str:
    """A summary, and a line for each part under a heading for each turn of the engine or PyTorch."""
    parts = [part for group in groups for part in group]
    ours = [part for part in parts if part.engine == "headrace"]
    stretches = sum(group[0].engine == "headrace" for group in groups)
    lines = [
        f"Headrace runs {_count(len(ours), 'layer')} in {_count(stretches, 'stretch', 'es')}, "
        f"and PyTorch {_count(len(parts) - len(ours), 'other part')}."
    ]
    names = min(_widest(part.name or "(model)" for part in parts), _NAME_WIDTH)
    kinds = _widest(part.kind for part in parts)
    previous = None
    for group in groups:
        engine = group[0].engine
        if engine == "headrace" or engine != previous:
            lines.append("Headrace" if engine == "headrace" else "PyTorch")
        previous = engine
        lines += [
            f"  {part.name or '(model)':{names}}  {part.kind:{kinds}}  {part.remark}".rstrip()
            for part in group
        ]
    return "\n".join(lines)


def _kind_of(node: Node) -> str:
    if node.target not in CONVOLUTIONS:
        return str(node.target.overloadpacket.__name__)
    arguments = arguments_of(node)
    _, channels, rows, columns = layout_of(arguments["weight"]).shape
    family = "conv" if arguments["groups"] == 1 else "depthwise" if channels == 1 else "grouped"
    return f"{family} {rows}×{columns}"


def _count(number: int, noun: str, ending: str = "s") -> str:
    return f"{number} {noun}{'' if number == 1 else ending}"


def _widest(texts: Iterable[str]) -> int:
    return max(map(len, texts), default=0)
