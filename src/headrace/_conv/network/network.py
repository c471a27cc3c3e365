"""`Network`: plans a program for each shape of input, and runs it."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakValueDictionary, proxy

import numpy as np

from headrace._conv import _engine
from headrace._conv.activations import activation_of
from headrace._conv.algorithms import DIRECT, Algorithm, candidates
from headrace._conv.arrays import Floats, new_output
from headrace._conv.blocking import Machine
from headrace._conv.geometry import geometry_of
from headrace._conv.network.layers import Convolution, Layer, MaxPool, Shape, values_read
from headrace._conv.network.memory import place_values
from headrace._conv.network.schedule import Section, sections
from headrace._conv.planning import plan
from headrace._conv.threads import open_mp_of_torch

_KEPT_PLANS = 64


class LayerTime(NamedTuple):
    seconds: float
    algorithm: str


class _Plan(NamedTuple):
    program: _engine.Program
    output_shapes: list[Shape]
    algorithms: list[str]


class Network:
    """A graph of layers for float32 images. It reads the layers' weights when it first needs them.

    `outputs` are the numbers of distinct results. Several threads may call one network at once.
    """

    def __init__(self, inputs: int, layers: Sequence[Layer], outputs: Sequence[int]) -> None:
        self._inputs, self._layers, self._outputs = inputs, tuple(layers), tuple(outputs)
        for number, layer in enumerate(layers):
            if not all(0 <= value < inputs + number for value in values_read(layer)):
                raise ValueError(f"layer {number} reads a value that does not come before it")
        results = set(outputs).intersection(range(inputs, inputs + len(layers)))
        if not 0 < len(results) == len(outputs):
            raise ValueError(f"the outputs must be distinct results of layers, not {outputs}")
        self._pooled = {layer.input for layer in layers if not isinstance(layer, Convolution)}
        self._pooled &= set(range(inputs))
        self._kept: WeakValueDictionary[tuple[int, Algorithm], _engine.KeptWeights] = WeakValueDictionary()
        network = proxy(self)  # No cycle, so that the transformed weights go when the network does.
        self._plan: Callable[[tuple[tuple[int, ...], ...], int, bool], _Plan] = lru_cache(_KEPT_PLANS)(
            lambda *key: network._make_plan(*key)
        )

    def __reduce__(self) -> tuple[object, ...]:
        """A copy plans anew, for the CPU that it finds itself on."""
        return Network, (self._inputs, self._layers, self._outputs)

    def output_shapes(self, shapes: Sequence[Sequence[int]]) -> list[Shape]:
        """Raises ValueError if inputs of these shapes do not fit the layers."""
        values = self._value_shapes(shapes)
        return [values[output] for output in self._outputs]

    def __call__(self, arrays: Sequence[Floats], threads: int) -> list[Floats]:
        """New channels-last arrays."""
        return self._run(arrays, threads, timed=False)[0]

    def profile(self, arrays: Sequence[Floats], threads: int) -> list[LayerTime]:
        """Runs once, and gives each layer's share of the time."""
        return self._run(arrays, threads, timed=True)[1]

    def _run(
        self, arrays: Sequence[Floats], threads: int, timed: bool
    ) -> tuple[list[Floats], list[LayerTime]]:
        shapes = tuple([array.shape for array in arrays])
        if shapes[0][0] == 0:
            nothing = [LayerTime(0.0, "none")] * len(self._layers)
            return [new_output(shape, channels_last=True) for shape in self.output_shapes(shapes)], nothing
        chosen, open_mp = self._plan(shapes, threads, False), open_mp_of_torch(threads)
        inputs = list(arrays)
        for value in self._pooled:
            inputs[value] = np.ascontiguousarray(inputs[value].transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
        outputs = [new_output(shape, channels_last=True) for shape in chosen.output_shapes]
        spoiled, seconds = chosen.program.run(inputs, outputs, open_mp, timed)
        if spoiled:  # Winograd or FFT has spread a NaN or a huge value over its tile.
            chosen = self._plan(shapes, threads, True)
            _, seconds = chosen.program.run(inputs, outputs, open_mp, timed)
        return outputs, list(map(LayerTime, seconds, chosen.algorithms))

    def _value_shapes(self, shapes: Sequence[Sequence[int]]) -> list[Shape]:
        if len(shapes) != self._inputs or any(len(shape) != 4 or 0 in shape[1:] for shape in shapes):
            raise ValueError(f"expected {self._inputs} input(s) of four axes with some pixels, not {shapes}")
        if len({shape[0] for shape in shapes}) > 1:
            raise ValueError(f"the inputs must have one batch size, not {shapes}")
        values = [(batch, channels, rows, columns) for batch, channels, rows, columns in shapes]
        for layer in self._layers:
            values.append(layer.result_shape(values))
        return values

    def _make_plan(self, input_shapes: Sequence[Sequence[int]], threads: int, only_direct: bool) -> _Plan:
        shapes = self._value_shapes(input_shapes)
        schedule = sections(self._layers, shapes[self._inputs :], threads)
        values = place_values(self._layers, shapes, self._outputs, schedule)
        native, algorithms = [], []
        for section in schedule:
            layers = []
            for number in section.layers:
                layer, algorithm = self._native_layer(number, section, shapes, values, threads, only_direct)
                layers.append(layer)
                algorithms.append(algorithm)
            native.append(_engine.Section(layers, section.images, section.threads_apart))
        program = _engine.Program(native, shapes[0][0], threads)
        return _Plan(program, [shapes[output] for output in self._outputs], algorithms)

    def _native_layer(
        self,
        number: int,
        section: Section,
        shapes: Sequence[Shape],
        values: Sequence[_engine.Value],
        threads: int,
        only_direct: bool,
    ) -> tuple[_engine.Layer, str]:
        """With the name of its algorithm."""
        layer = self._layers[number]
        input, output = values[layer.input], values[self._inputs + number]
        if isinstance(layer, MaxPool):
            return _engine.max_pool_layer(input, output, *layer.window), "max"
        if not isinstance(layer, Convolution):
            return _engine.average_pool_layer(input, output), "average"

        window = layer.window
        geometry = geometry_of(window, (section.images, *shapes[layer.input][1:]))
        machine = Machine(1 if section.threads_apart else threads, *_engine.vector_sizes())
        algorithm, blocking = plan(
            geometry, (DIRECT,) if only_direct else candidates("auto", window), machine, True
        )
        kept = self._kept.get((number, algorithm))
        if kept is None:
            kept = self._kept[number, algorithm] = _engine.KeptWeights(
                algorithm.native, layer.weight, window.groups, threads, open_mp_of_torch(threads)
            )
        native = _engine.convolution_layer(
            input,
            output,
            kept,
            layer.bias,
            None if layer.residual is None else values[layer.residual],
            window.stride,
            window.before,
            window.dilation,
            _engine.Activation(*activation_of(layer.activation, layer.negative_slope)),
            _engine.Blocking(*blocking),
        )
        return native, algorithm.name
