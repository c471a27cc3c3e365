"""Gives each value of a network its place. Values whose lives do not overlap share memory."""

from collections.abc import Sequence
from typing import NamedTuple

from headrace._conv._engine import Home
from headrace._conv.blocking import LINE, round_up
from headrace._conv.network.graph import Graph
from headrace._conv.network.layers import Convolution
from headrace._conv.network.schedule import Section


class Place(NamedTuple):
    home: Home
    offset: int  # Or which input or output it is.


def place_values(graph: Graph, sections: Sequence[Section]) -> list[Place]:
    section_of = [turn for turn, section in enumerate(sections) for _ in section.layers]
    places = [Place(Home.input, value) for value in range(graph.result(0))]
    between_sections = _Space()
    for turn, section in enumerate(sections):
        within_section = _Space()
        for step, number in enumerate(section.layers, 1):
            value = graph.result(number)
            batch, channels, rows, columns = graph.shapes[value]
            last = max(graph.readers[value], default=number)
            if value in graph.outputs:
                places.append(Place(Home.output, graph.outputs.index(value)))
            elif last not in section.layers:
                # Some images finish a section before others begin it, so these live for whole sections.
                offset = between_sections.take(batch * channels * rows * columns, turn, section_of[last])
                places.append(Place(Home.between_sections, offset))
            elif (spent := _spent_residual(graph, number, places)) is not None:
                within_section.keep(spent.offset, last)
                places.append(spent)
            else:
                rows = max((len(band[step]) for band in section.bands), default=rows)
                offset = within_section.take(section.images * channels * rows * columns, number, last)
                places.append(Place(Home.within_section, offset))
    return places


def _spent_residual(graph: Graph, number: int, places: Sequence[Place]) -> Place | None:
    """The place of a residual that the layer's result may overwrite, which halves the traffic to memory."""
    layer = graph.layers[number]
    if not isinstance(layer, Convolution) or layer.residual is None or layer.residual == layer.input:
        return None
    fills_lines = layer.window.filters // layer.window.groups % LINE == 0  # As `native/conv/convolve.h` asks.
    is_spent = (
        places[layer.residual].home is Home.within_section and graph.readers[layer.residual][-1] == number
    )
    return places[layer.residual] if fills_lines and is_spent else None


class _Space:
    """Hands out the lowest free offset, to takers that come in the order of time."""

    def __init__(self) -> None:
        self._taken: dict[int, tuple[int, int]] = {}  # By the start: the end, and the last time of use.

    def take(self, floats: int, now: int, until: int) -> int:
        self._taken = {start: span for start, span in sorted(self._taken.items()) if span[1] >= now}
        offset = 0
        for start, (end, _) in self._taken.items():
            if offset + floats <= start:
                break
            offset = end
        self._taken[offset] = round_up(offset + floats, LINE), until
        return offset

    def keep(self, offset: int, until: int) -> None:
        self._taken[offset] = self._taken[offset][0], until
