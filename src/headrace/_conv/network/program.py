"""Turns a graph, its schedule and its memory into a native program."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakValueDictionary

from headrace._conv import _engine
from headrace._conv.activations import activation_of
from headrace._conv.algorithms import DIRECT, Algorithm, candidates
from headrace._conv.blocking import Machine
from headrace._conv.geometry import Geometry
from headrace._conv.network.bands import Band, first_input_row
from headrace._conv.network.graph import Graph
from headrace._conv.network.layers import Convolution, GlobalAveragePool, MaxPool, Shape
from headrace._conv.network.memory import Place, place_values
from headrace._conv.network.schedule import Section, sections
from headrace._conv.planning import plan
from headrace._conv.threads import open_mp_of_torch

WeightCache = WeakValueDictionary[tuple[Convolution, Algorithm], _engine.KeptWeights]
"""Transformed weights, which a network's programs share, and which last as long as one of those does."""


class Plan(NamedTuple):
    program: _engine.Program
    output_shapes: list[Shape]
    algorithms: list[str]


def plan_program(graph: Graph, threads: int, only_direct: bool, kept: WeightCache) -> Plan:
    schedule = sections(graph, threads)
    builder = _Builder(graph, place_values(graph, schedule), threads, only_direct, kept)
    native, algorithms = [], []
    for section in schedule:
        parts = [builder.part(section, band) for band in section.bands] or [builder.part(section, None)]
        layers = [[layer for layer, _ in part] for part in parts]
        native.append(_engine.Section(layers, section.images, section.threads_apart))
        algorithms += [algorithm for _, algorithm in parts[0]]
    return Plan(_engine.Program(native, graph.batch, threads), graph.output_shapes, algorithms)


@dataclass(frozen=True)
class _Builder:
    graph: Graph
    places: Sequence[Place]
    threads: int
    only_direct: bool
    kept: WeightCache

    def part(self, section: Section, band: Band | None) -> list[tuple[_engine.Layer, str]]:
        """The section's layers, for one band or for whole images, each with the name of its algorithm."""
        layers = []
        for step, number in enumerate(section.layers):
            values = self.graph.layers[number].input, self.graph.result(number)
            rows = band[step : step + 2] if band else [range(self.graph.shapes[value][2]) for value in values]
            layers.append(self._layer(section, number, *rows))
        return layers

    def _layer(
        self, section: Section, number: int, input_rows: range, rows: range
    ) -> tuple[_engine.Layer, str]:
        layer, result = self.graph.layers[number], self.graph.result(number)
        input, output = self._value(layer.input, input_rows), self._value(result, rows)
        if isinstance(layer, GlobalAveragePool):
            return _engine.average_pool_layer(input, output), "average"
        window = layer.window
        padding = input_rows.start - first_input_row(window, rows.start), window.before[1]
        if isinstance(layer, MaxPool):
            return _engine.max_pool_layer(input, output, window.kernel, window.stride, padding), "max"

        geometry = Geometry(window, section.images, (len(rows), self.graph.shapes[result][3]))
        choices = (DIRECT,) if self.only_direct or section.bands else candidates("auto", window)
        machine = Machine(1 if section.threads_apart else self.threads, *_engine.vector_sizes())
        algorithm, blocking = plan(geometry, choices, machine, kept=True)
        native = _engine.convolution_layer(
            input,
            output,
            self._weights(layer, algorithm),
            layer.bias,
            None if layer.residual is None else self._value(layer.residual, rows),
            window.stride,
            padding,
            window.dilation,
            _engine.Activation(*activation_of(layer.activation, layer.negative_slope)),
            _engine.Blocking(*blocking),
        )
        return native, algorithm.name

    def _value(self, value: int, rows: range) -> _engine.Value:
        place, (_, channels, height, width) = self.places[value], self.graph.shapes[value]
        if place.home is _engine.Home.within_section:  # It holds no other rows.
            return _engine.Value(*place, channels, len(rows), width, (0, len(rows)))
        return _engine.Value(*place, channels, height, width, (rows.start, len(rows)))

    def _weights(self, layer: Convolution, algorithm: Algorithm) -> _engine.KeptWeights:
        kept = self.kept.get((layer, algorithm))
        if kept is None:
            kept = self.kept[layer, algorithm] = _engine.KeptWeights(
                algorithm.native,
                layer.weight,
                layer.window.groups,
                self.threads,
                open_mp_of_torch(self.threads),
            )
        return kept
