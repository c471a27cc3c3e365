"""Ways to cut a convolution into blocks that suit the caches and the threads."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from headrace._conv.algorithms import DIRECT, Algorithm
from headrace._conv.geometry import Geometry, Window

FLOAT = 4  # Bytes.
LINE = 16  # Floats in a cache line.
STRIP_ROWS = 6  # Tiles that are summed in registers together.

# These bound the workspace, whatever the batch.
_INPUT_BYTES = 30 << 20  # Of transformed tiles,
_INPUT_BYTES_PER_THREAD = 1 << 20  # and this much more for each thread.
_WEIGHT_BYTES = 32 << 20  # Of weights that are transformed first.
_SUM_BYTES = 3 << 20  # Of one thread's sums.
_BOX_BYTES = 16 << 20  # Of the input under one thread's box of the direct algorithm.

_TILES = (24, 48, 96, 192)
_FILTERS = (16, 32, 64)
_FEWEST_BOX_PIXELS, _BOX_PIXELS = 400, 1024
_TASKS_PER_THREAD = 2
_CACHED_BOX_BYTES = 256 << 10
_CACHED_OUTPUT_BYTES = 16 << 20  # A larger output would not be in cache for its reader anyway.
_CACHED_DEPTHWISE_BYTES = 8 << 20  # A larger input is fetched ahead of time, which would slow a cached one.
_STREAMED_BAND_BYTES = 1 << 20  # Long bands, since nothing fetches the first rows of one.


class Machine(NamedTuple):
    threads: int
    width: int  # Floats in a vector.
    panel: int  # Filters that are summed in registers together.


class Blocking(NamedTuple):
    """`native/conv/problem.h` says what each field means."""

    threads: int
    tiles: int
    channels: int
    filters: int
    shared_blocks: int
    weights_first: bool
    stream_output: bool


def divide_up(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, multiple: int) -> int:
    return divide_up(count, multiple) * multiple


def blockings(algorithm: Algorithm, geometry: Geometry, machine: Machine) -> Iterator[Blocking]:
    """Those that are worth weighing: a few dozen at most."""
    if algorithm is not DIRECT:
        return _blocks(algorithm, geometry, machine)
    return _depthwise_rows(geometry, machine) if geometry.window.is_depthwise else _boxes(geometry, machine)


def _blocks(algorithm: Algorithm, geometry: Geometry, machine: Machine) -> Iterator[Blocking]:
    window, threads, tiles = geometry.window, machine.threads, algorithm.tiles(geometry)
    channels, tile_bytes = _pass_size(algorithm, window), FLOAT * algorithm.coefficients
    may_store = tile_bytes * window.channels * round_up(window.filters, machine.panel) <= _WEIGHT_BYTES
    input_tiles = (_INPUT_BYTES + threads * _INPUT_BYTES_PER_THREAD) // (
        tile_bytes * round_up(window.channels, LINE)
    )
    for filters in _filter_counts(window, machine):
        together = divide_up(threads, divide_up(window.filters, filters))
        for shared, at_once in ((0, threads), (together, together)):
            most = max(min(input_tiles // at_once, _SUM_BYTES // (tile_bytes * filters)), STRIP_ROWS)
            for size in sorted({_even_size(tiles, min(size, most), at_once) for size in _TILES}):
                for first in (False, True) if may_store and size < tiles else (False,):
                    yield Blocking(threads, size, channels, filters, shared, first, stream_output=False)


def _boxes(geometry: Geometry, machine: Machine) -> Iterator[Blocking]:
    window, threads, pixels = geometry.window, machine.threads, DIRECT.tiles(geometry)
    channels, filter_counts = _pass_size(DIRECT, window), _filter_counts(window, machine)
    stream = FLOAT * pixels * window.filters > _CACHED_OUTPUT_BYTES
    pixel_bytes = FLOAT * window.channels * window.stride[0] * window.stride[1]
    most = min(max(_CACHED_BOX_BYTES // pixel_bytes, _FEWEST_BOX_PIXELS), _BOX_PIXELS)
    while most > 1 and _box_bytes(geometry, most) > _BOX_BYTES:
        most //= 2

    yield Blocking(threads, _even_size(pixels, most, threads), channels, filter_counts[-1], 0, True, stream)
    if pixels < 2 * threads * most:  # Too few boxes to go round, so the threads may share out the filters.
        size = _even_size(pixels, most, 1)
        for filters in filter_counts:
            yield Blocking(threads, size, channels, filters, 1, size < pixels, stream)


def _depthwise_rows(geometry: Geometry, machine: Machine) -> Iterator[Blocking]:
    """A task is some rows of one image, and all channels if there are enough such tasks."""
    window, (rows, columns) = geometry.window, geometry.output
    row_bytes = FLOAT * columns * window.channels * math.prod(window.stride)  # Of the input.
    tasks = divide_up(machine.threads * _TASKS_PER_THREAD, geometry.batch) if machine.threads > 1 else 1
    stream = geometry.batch * rows * row_bytes > _CACHED_DEPTHWISE_BYTES
    band_bytes = _STREAMED_BAND_BYTES if stream else _CACHED_BOX_BYTES
    band = max(min(band_bytes // row_bytes, divide_up(rows, tasks)), min(window.kernel[0], rows))
    covered = band + window.reach[0] // window.stride[0]
    pieces = max(divide_up(tasks, divide_up(rows, band)), divide_up(covered * row_bytes, _BOX_BYTES))
    yield Blocking(machine.threads, band * columns, LINE, divide_up(window.channels, pieces), 0, True, stream)


def _box_bytes(geometry: Geometry, pixels: int) -> int:
    """Of the input under a box: part of a row of outputs, some whole rows, or some whole images."""
    window, (rows, columns) = geometry.window, geometry.output
    box = min(max(pixels // columns, 1), rows), min(pixels, columns)
    if window.dilation != (1, 1):  # Its windows are gathered one by one.
        return FLOAT * DIRECT.depth(window) * pixels
    size = FLOAT * window.channels // window.groups * max(pixels // (rows * columns), 1)
    for outputs, stride, kernel in zip(box, window.stride, window.kernel, strict=True):
        size *= (outputs - 1) * stride + kernel
    return size


def _pass_size(algorithm: Algorithm, window: Window) -> int:
    return round_up(_even_size(algorithm.depth(window), algorithm.pass_depth, 1), LINE)


def _filter_counts(window: Window, machine: Machine) -> list[int]:
    return sorted(
        {round_up(min(most, window.filters // window.groups), max(machine.panel, LINE)) for most in _FILTERS}
    )


def _even_size(count: int, most: int, multiple: int) -> int:
    """The size, up to `most`, that cuts `count` into a multiple of `multiple` equal pieces."""
    return divide_up(count, round_up(divide_up(count, most), multiple))
