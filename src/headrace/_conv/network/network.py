"""`Network`: plans a program for each shape of input, and runs it."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from headrace._conv.arrays import Floats, new_output
from headrace._conv.network.graph import Graph
from headrace._conv.network.layers import Convolution, Layer, Shape, values_read
from headrace._conv.network.program import Plan, WeightCache, plan_program
from headrace._conv.threads import open_mp_of_torch

_KEPT_PLANS = 64
_Shapes = tuple[tuple[int, ...], ...]


class LayerTime(NamedTuple):
    seconds: float
    algorithm: str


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
        kept = WeightCache()

        def plan(shapes: _Shapes, threads: int, only_direct: bool) -> Plan:
            return plan_program(graph(shapes), threads, only_direct, kept)

        # Neither refers to the network, so that its transformed weights go as soon as it does.
        self._graph = graph = partial(Graph.for_inputs, inputs, self._layers, self._outputs)
        self._plan = lru_cache(_KEPT_PLANS)(plan)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy plans anew, for the CPU that it finds itself on."""
        return Network, (self._inputs, self._layers, self._outputs)

    def output_shapes(self, shapes: Sequence[Sequence[int]]) -> list[Shape]:
        """Raises ValueError if inputs of these shapes do not fit the layers."""
        return self._graph(shapes).output_shapes

    def __call__(self, arrays: Sequence[Floats], threads: int) -> list[Floats]:
        """New channels-last arrays."""
        return self._run(arrays, threads, timed=False)[0]

    def profile(self, arrays: Sequence[Floats], threads: int) -> tuple[list[Floats], list[LayerTime]]:
        """As a call, and also gives each layer's share of the time."""
        return self._run(arrays, threads, timed=True)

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
