"""Cuts a network into sections, each of which takes a few images at a time through all of its layers.

A network's first layers have large images and few weights. They are fastest if each thread takes one image,
or one band of it, through them alone, so that it stays in cache. The last have small images and many weights,
and are fastest on many images at once, so that the weights are fetched seldom.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from headrace._conv.blocking import divide_up
from headrace._conv.network.bands import Band, banded_chains
from headrace._conv.network.graph import Graph
from headrace._conv.network.layers import Convolution

_MOST_IMAGES = 32  # More would only take more memory.
_CACHED_WEIGHTS = 1 << 19  # Floats. So few cost little to fetch again for each image.
_ENOUGH_PIXELS = 500  # With so many in an image, the arithmetic outweighs the wait for any weights.
_UNEVEN_TURNS = 8  # With so many images for each thread, it matters little that some threads get one more.


class Section(NamedTuple):
    layers: range
    images: int
    threads_apart: bool
    bands: Sequence[Band] = ()


def sections(graph: Graph, threads: int) -> list[Section]:
    numbers = range(len(graph.layers))
    together, apart = (
        Section(numbers, divide_up(graph.batch, divide_up(graph.batch, _MOST_IMAGES)), False),
        Section(numbers, 1, True),
    )
    shared = _shared_layers(graph, threads)
    kinds = [together if number in shared else apart for number in numbers]
    for chain, bands in banded_chains(graph, threads):
        kinds[chain.start : chain.stop] = [Section(chain, 1, True, bands)] * len(chain)

    found = []
    for kind, members in groupby(numbers, kinds.__getitem__):
        first, *others = members
        found.append(kind._replace(layers=range(first, first + 1 + len(others))))
    return found


def _shared_layers(graph: Graph, threads: int) -> range:
    """From the first layer that needs many images to the last, or all if the images do not go round."""
    numbers = range(len(graph.layers))
    if graph.batch % threads and graph.batch < _UNEVEN_TURNS * threads:
        return numbers
    needy = [number for number in numbers if _needs_many_images(graph, number)]
    return range(needy[0], needy[-1] + 1) if needy else range(0)


def _needs_many_images(graph: Graph, number: int) -> bool:
    layer, (_, _, rows, columns) = graph.layers[number], graph.shapes[graph.result(number)]
    return (
        isinstance(layer, Convolution)
        and layer.weight.size > _CACHED_WEIGHTS
        and rows * columns < _ENOUGH_PIXELS
    )
