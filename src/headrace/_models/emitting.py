"""Writes the graph that runs a schedule: `forward(networks, values)` gives the list of outputs."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_aggregate
from torch.utils._sympy.printers import PythonPrinter

from headrace._models.aliasing import Aliasing, may_be_view, reads_strides
from headrace._models.layers import NCHW, Axes
from headrace._models.recording import SYMBOLS, NotRecordableError, aten, layout_of
from headrace._models.runtime import run_stretch, size_from, with_strides
from headrace._models.stretches import Stretch


class Emitter:
    """`placeholders` are the recording's, in the order in which their values will be passed."""

    def __init__(self, placeholders: Sequence[Node], aliasing: Aliasing) -> None:
        self._graph = Graph()
        self._networks = self._graph.placeholder("networks")
        self._values = self._graph.placeholder("values")
        self._places = {node: place for place, node in enumerate(placeholders)}
        self._aliasing = aliasing
        self._exposed = aliasing.exposed()
        self._new: dict[Node, Node] = {}
        self._restored: dict[Node, Node] = {}  # For exposed owners: the same with the original's strides.
        self._sizes: dict[Any, Any] = {}
        self._stretches = 0

    def emit(self, order: Sequence[Node | Stretch], output: Node) -> Any:
        for step in order:
            if isinstance(step, Stretch):
                self._emit_stretch(step)
            else:
                self._emit_operator(step)
        self._graph.output(self._arguments(output)[0][0])
        return GraphModule(torch.nn.Module(), self._graph)

    def _emit_stretch(self, stretch: Stretch) -> None:
        network = self._call(operator.getitem, self._networks, self._stretches)
        images = [self._to_engine(self._value(node), axes) for node, axes in stretch.inputs]
        results = self._call(run_stretch, network, *images)
        results.meta["stretch"] = self._stretches
        self._stretches += 1
        for place, layer in enumerate(stretch.outputs):
            result = self._call(operator.getitem, results, place)
            self._define(layer.result, self._from_engine(result, layer.axes))

    def _emit_operator(self, node: Node) -> None:
        op = node.target
        if op in (aten.view.default, aten._unsafe_view.default):  # The same, where a view is possible.
            op = aten.reshape.default
        elif op is aten.view_as.default:
            op = aten.reshape_as.default
        elif node in self._aliasing.in_place and self._is_disposable(node.args[0]):
            op = self._aliasing.in_place[node]
        new = self._graph.call_function(op, *self._arguments(node))
        new.meta["original"] = node.name
        self._define(node, new)

    def _is_disposable(self, node: Node) -> bool:
        return len(node.users) == 1 and not may_be_view(node)

    def _define(self, node: Node, new: Node) -> None:
        self._new[node] = new
        if node in self._exposed and node in self._aliasing.written:
            self._new[node] = self._restore(node)

    def _restore(self, node: Node) -> Node:
        if node not in self._restored:
            strides = map_aggregate(layout_of(node).strides, self._size)
            new = self._restored[node] = self._call(with_strides, self._new[node], strides, may_be_view(node))
            if len(strides) > 2:  # Others have them already, as a rule, and are not worth a line in a report.
                new.meta["restores"] = node.name
        return self._restored[node]

    def _arguments(self, user: Node) -> Any:
        sees_memory = reads_strides(user) or may_be_view(user) or user.meta.get("base") is not None

        def argument(value: Any) -> Any:
            if not isinstance(value, Node):
                return self._size(value)
            return self._restore(value) if sees_memory and value in self._exposed else self._value(value)

        return map_aggregate((tuple(user.args), dict(user.kwargs)), argument)

    def _value(self, node: Node) -> Node:
        if node not in self._new:
            self._new[node] = self._call(operator.getitem, self._values, self._places[node])
        return self._new[node]

    def _size(self, value: Any) -> Any:
        """A node that computes a symbolic size from those of the inputs. Anything else stays as it is."""
        if not isinstance(value, SYMBOLS):
            return value
        expression = value.node.expr
        if expression.is_Integer:
            return int(expression)
        if expression not in self._sizes:
            symbols = sorted(expression.free_symbols, key=str)
            code = f"lambda {', '.join(map(str, symbols))}: {PythonPrinter().doprint(expression)}"
            self._sizes[expression] = self._call(size_from, code, *map(self._symbol, symbols))
        return self._sizes[expression]

    def _symbol(self, symbol: Any) -> Node:
        def is_it(size: Any) -> bool:
            return isinstance(size, SYMBOLS) and size.node.expr == symbol

        for node in self._places:
            if is_it(node.meta.get("size")):
                return self._value(node)
            if "layout" in node.meta:
                for method, sizes in (("size", layout_of(node).shape), ("stride", layout_of(node).strides)):
                    for dim in (dim for dim, size in enumerate(sizes) if is_it(size)):
                        return self._graph.call_method(method, (self._value(node), dim))
        raise NotRecordableError("one of its sizes does not follow from those of its inputs")

    def _to_engine(self, node: Node, axes: Axes) -> Node:
        missing = [axis for axis in NCHW if axis not in axes]
        for _ in missing:
            node = self._graph.call_method("unsqueeze", (node, -1))
        order = tuple([*axes, *missing].index(axis) for axis in NCHW)
        return node if order == NCHW else self._graph.call_method("permute", (node, order))

    def _from_engine(self, node: Node, axes: Axes) -> Node:
        missing = [axis for axis in NCHW if axis not in axes]
        if (*axes, *missing) != NCHW:
            node = self._graph.call_method("permute", (node, (*axes, *missing)))
        return self._graph.call_method("squeeze", (node, NCHW[len(axes) :])) if missing else node

    def _call(self, function: Any, *arguments: Any) -> Node:
        return self._graph.call_function(function, arguments)
