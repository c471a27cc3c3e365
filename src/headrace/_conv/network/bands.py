"""Chains of layers that run a band of rows at a time.

MobileNet widens an image to megabytes, filters it, and narrows it again. Done in bands, the wide image never
leaves a core's own cache. The price is that neighbouring bands both compute the rows between them.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

from headrace._conv.blocking import FLOAT, divide_up
from headrace._conv.geometry import Window
from headrace._conv.network.graph import Graph
from headrace._conv.network.layers import Convolution, GlobalAveragePool, MaxPool

Band = list[range]
"""The rows of a chain's input that one band needs, and then those of each layer's result."""

_CACHED_BYTES = 512 << 10  # Of a layer's input and result together.
_MOST_BYTES = 1 << 20  # Larger bands gain nothing.
_WORK_PER_FLOAT = 6  # The extra multiplications that it is well worth to keep one float in cache.
_FEWEST_TILED_CHANNELS = 8


def banded_chains(graph: Graph, threads: int) -> Iterator[tuple[range, list[Band]]]:
    """The layers that gain from it, each with its bands."""
    first = 0
    for number in range(len(graph.layers)):
        if _continues(graph, number):
            continue
        chain, first = range(first, number + 1), number + 1
        if len(chain) > 1 and len(bands := _best_bands(graph, chain, threads)) > 1:
            yield chain, bands


def first_input_row(window: Window, row: int) -> int:
    """Under the window of an output's row. It is negative in the padding."""
    return row * window.stride[0] - window.before[0]


def _continues(graph: Graph, number: int) -> bool:
    """Whether a layer's result is large, and only the next layer's input."""
    value = graph.result(number)
    return (
        graph.readers[value] == [number + 1]
        and graph.layers[number + 1].input == value
        and value not in graph.outputs
        and FLOAT * math.prod(graph.shapes[value][1:]) > _CACHED_BYTES / 2
        and _takes_bands(graph, number)
        and _takes_bands(graph, number + 1)
    )


def _takes_bands(graph: Graph, number: int) -> bool:
    """Not a layer for Winograd or FFT, which need many tiles at once, nor one of many weights."""
    layer = graph.layers[number]
    if isinstance(layer, GlobalAveragePool):
        return False
    if isinstance(layer, Convolution) and layer.weight.nbytes > _CACHED_BYTES / 2:
        return False
    window = layer.window
    is_plain = window.stride == window.dilation == (1, 1) and window.groups == 1
    is_tiled = is_plain and window.kernel != (1, 1) and window.channels >= _FEWEST_TILED_CHANNELS
    return not is_tiled and max(window.before[0], window.after[0]) < window.reach[0]


def _best_bands(graph: Graph, chain: range, threads: int) -> list[Band]:
    """The fewest that fit the cache and go round the threads evenly, short of too much extra work."""
    best = _cut(graph, chain, 1)
    inner_floats = sum(math.prod(graph.shapes[graph.result(number)][1:]) for number in chain[:-1])
    allowed = _work(graph, chain, best) + _WORK_PER_FLOAT * inner_floats
    step, rows = threads // math.gcd(threads, graph.batch), len(best[0][-1])
    count = step
    while count <= rows and _work(graph, chain, bands := _cut(graph, chain, count)) <= allowed:
        size = _bytes(graph, chain, bands[count // 2])
        if size <= _MOST_BYTES:
            best = bands
        if size <= _CACHED_BYTES:
            break
        count += step * divide_up(count, 8 * step)
    return best


def _cut(graph: Graph, chain: range, count: int) -> list[Band]:
    rows = graph.shapes[graph.result(chain[-1])][2]
    bands = []
    for start, stop in pairwise(rows * share // count for share in range(count + 1)):
        band = [range(start, stop)]
        for number in reversed(chain):
            layer = graph.layers[number]
            assert isinstance(layer, Convolution | MaxPool)
            top, last = (first_input_row(layer.window, row) for row in (band[0][0], band[0][-1]))
            band.insert(
                0, range(max(top, 0), min(last + layer.window.reach[0], graph.shapes[layer.input][2]))
            )
        bands.append(band)
    return bands


def _work(graph: Graph, chain: range, bands: list[Band]) -> int:
    """Counts the multiplications of all bands."""
    total = 0
    for place, number in enumerate(chain, 1):
        if isinstance(layer := graph.layers[number], Convolution):
            columns = graph.shapes[graph.result(number)][3]
            total += layer.weight.size * columns * sum(len(band[place]) for band in bands)
    return total


def _bytes(graph: Graph, chain: range, band: Band) -> int:
    """Finds the most bytes that one layer reads and writes in a band."""
    shapes = [graph.shapes[value] for value in (graph.layers[chain[0]].input, *map(graph.result, chain))]
    sizes = [FLOAT * shape[1] * len(rows) * shape[3] for shape, rows in zip(shapes, band, strict=True)]
    return max(map(sum, pairwise(sizes)))
