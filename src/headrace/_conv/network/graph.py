"""A network's layers at one size of input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from headrace._conv.network.layers import Layer, Shape, values_read


@dataclass(frozen=True)
class Graph:
    layers: Sequence[Layer]
    outputs: Sequence[int]
    shapes: Sequence[Shape]
    """Of every value: the inputs, and then each layer's result."""

    @staticmethod
    def for_inputs(
        inputs: int, layers: Sequence[Layer], outputs: Sequence[int], shapes: Sequence[Sequence[int]]
    ) -> "Graph":
        """Raises ValueError if inputs of these shapes do not fit the layers."""
        if len(shapes) != inputs or any(len(shape) != 4 or 0 in shape[1:] for shape in shapes):
            raise ValueError(f"expected {inputs} input(s) of four axes with some pixels, not {shapes}")
        if len({shape[0] for shape in shapes}) > 1:
            raise ValueError(f"the inputs must have one batch size, not {shapes}")
        values = [(batch, channels, rows, columns) for batch, channels, rows, columns in shapes]
        for layer in layers:
            values.append(layer.result_shape(values))
        return Graph(layers, outputs, values)

    @property
    def batch(self) -> int:
        return self.shapes[0][0]

    @property
    def output_shapes(self) -> list[Shape]:
        return [self.shapes[output] for output in self.outputs]

    def result(self, number: int) -> int:
        """The value that a layer makes."""
        return len(self.shapes) - len(self.layers) + number

    @cached_property
    def readers(self) -> list[list[int]]:
        """For each value, the layers that read it, in order."""
        readers: list[list[int]] = [[] for _ in self.shapes]
        for number, layer in enumerate(self.layers):
            for value in values_read(layer):
                readers[value].append(number)
        return readers
