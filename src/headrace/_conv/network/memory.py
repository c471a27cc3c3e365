"""Gives each value of a network its place. Values whose lives do not overlap share memory."""

import math
from collections.abc import Sequence

from headrace._conv import _engine
from headrace._conv.blocking import LINE, round_up
from headrace._conv.network.layers import Layer, Shape, values_read
from headrace._conv.network.schedule import Section

_Home = _engine.Home


def place_values(
    layers: Sequence[Layer], shapes: Sequence[Shape], outputs: Sequence[int], sections: Sequence[Section]
) -> list[_engine.Value]:
    """`shapes` are those of all values: the inputs, and then each layer's result."""
    inputs = len(shapes) - len(layers)
    last_reader = {value: number for number, layer in enumerate(layers) for value in values_read(layer)}
    section_of = [number for number, section in enumerate(sections) for _ in section.layers]
    places = [(_Home.input, value) for value in range(inputs)]
    between_sections = _Space()
    for turn, section in enumerate(sections):
        within_section = _Space()
        for number in section.layers:
            value = inputs + number
            floats, last = math.prod(shapes[value][1:]), last_reader.get(value, number)
            if value in outputs:
                places.append((_Home.output, outputs.index(value)))
            elif last in section.layers:
                offset = within_section.take(section.images * floats, number, last)
                places.append((_Home.within_section, offset))
            else:  # Some images finish a section before others begin it, so these live for whole sections.
                offset = between_sections.take(shapes[value][0] * floats, turn, section_of[last])
                places.append((_Home.between_sections, offset))
    return [_engine.Value(*place, *shape[1:]) for place, shape in zip(places, shapes, strict=True)]


class _Space:
    """Hands out the lowest free offset, to takers that come in the order of time."""

    def __init__(self) -> None:
        self._taken: list[tuple[int, int, int]] = []  # The start, the end, and the last time of use.

    def take(self, floats: int, now: int, until: int) -> int:
        self._taken = sorted(span for span in self._taken if span[2] >= now)
        offset = 0
        for start, end, _ in self._taken:
            if offset + floats <= start:
                break
            offset = end
        self._taken.append((offset, round_up(offset + floats, LINE), until))
        return offset
