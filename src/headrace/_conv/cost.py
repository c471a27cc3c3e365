"""How long an algorithm will take under a blocking: its operations and its memory traffic, each with a price.

Prices are nanoseconds of one core. They were fitted to the algorithms' times on 19 layers, with AVX2 and
AVX-512 on Zen 5, and those of main memory to random blockings on Zen 3. Only their ratios matter,
and those differ little between recent CPUs.
"""

import math

from headrace._conv.algorithms import DIRECT, Algorithm
from headrace._conv.blocking import FLOAT, LINE, STRIP_ROWS, Blocking, Machine, divide_up, round_up
from headrace._conv.geometry import Geometry

_NEAR = 256 << 10  # Bytes that stay in a core's own caches beside everything else.
_FAR = 8 << 20  # Bytes that stay in the shared cache.

_MULTIPLY_ADD = 0.172  # Of one vector.
_LONE_VECTOR = 0.4  # More where a strip is one vector wide, and so waits for its own sums.
_STRIP = 13  # Starting and storing one strip of sums.
_BUSY_ROWS = 4  # With fewer rows than this, each sum waits for its last step.
_FETCHED_LINE = 0.35  # A cache line that is fetched ahead of the arithmetic, per level that it spills.
_AWAITED_LINE, _WRITTEN_LINE = 3.8, 6  # One that comes from memory, or goes there, while little else happens.
_STREAMED_LINE = 2.0  # One of a long stream from memory, behind which the arithmetic can hide.
_STAGE = 3_000  # Bringing the threads together.

# Per float, in vectors of eight.
_PER_VECTOR = 0.7  # The share of a transform's price that falls with the vector's width.
_PACK = 0.6  # Of the weights, into panels.
_WEIGHT = 0.085  # Of the transformed weights.
_FOURIER_WEIGHT, _FOURIER_TAP = 0.04, 0.009  # More for each, and for each tap and row of the tile.
_INPUT, _OUTPUT = 0.19, 0.15  # Of the coefficients.
_WIDE_TILE = 0.08  # More for each where a row of the tile overflows the registers.
_PIXEL, _FAR_PIXEL = 0.22, 0.12  # Of the output.
_SHARED = 0.25  # Of coefficients that another core wrote.


def nanoseconds(
    algorithm: Algorithm, geometry: Geometry, blocking: Blocking, machine: Machine, kept: bool
) -> float:
    window, tiles = geometry.window, algorithm.tiles(geometry)
    blocks, pieces = divide_up(tiles, blocking.tiles), divide_up(window.filters, blocking.filters)
    unevenness = 1.0  # The largest task over the mean.
    if not blocking.shared_blocks:
        stages, tasks = 1, blocks
    elif algorithm is DIRECT:
        shares = min(pieces, machine.threads)
        stages, tasks = 1, blocks * shares
        unevenness = divide_up(pieces, shares) * shares / pieces
    else:
        rounds = divide_up(blocks, blocking.shared_blocks)
        stages, tasks = 2 * rounds, min(blocks, blocking.shared_blocks) * pieces

    work = _multiplication(algorithm, geometry, blocking, machine, stored=kept or blocking.weights_first)
    width_factor = 1 - _PER_VECTOR + _PER_VECTOR * 8 / machine.width
    if not kept:
        work += width_factor * _weights(algorithm, geometry, blocking, machine)
    if algorithm is not DIRECT:
        work += width_factor * _transforms(algorithm, geometry, blocking, machine)
    # A stage ends with its last task, and on a real machine the threads do not finish in step.
    turns = divide_up(tasks, machine.threads) + 0.05
    return work * unevenness * turns / tasks + (stages + blocking.weights_first) * _STAGE


def _spilled(size: float, cache: float) -> float:
    """The share of `size` that does not fit."""
    return max(0.0, 1 - cache / size)


def _input_bytes(algorithm: Algorithm, geometry: Geometry, blocking: Blocking) -> float:
    blocks = blocking.shared_blocks or 2  # The shared cache grows with the cores: count two cores' share.
    coefficients = algorithm.coefficients * algorithm.filled(geometry)
    return FLOAT * coefficients * geometry.window.channels * blocking.tiles * blocks


def _multiplication(
    algorithm: Algorithm, geometry: Geometry, blocking: Blocking, machine: Machine, stored: bool
) -> float:
    window, tiles, products = geometry.window, algorithm.tiles(geometry), algorithm.coefficients
    depth, blocks = algorithm.depth(window), divide_up(tiles, blocking.tiles)
    filled = algorithm.filled(geometry)
    rows = max(tiles * filled, blocks * _BUSY_ROWS)
    vectors: float = divide_up(window.filters // window.groups, machine.width)
    vectors = window.groups * (vectors + _LONE_VECTOR * (vectors % (machine.panel // machine.width) == 1))
    time = _MULTIPLY_ADD * products * rows * depth * vectors

    strips = blocks * products * math.ceil(blocking.tiles * filled / STRIP_ROWS)
    strips *= divide_up(window.filters, machine.panel) * divide_up(depth, blocking.channels)
    sums_spilled = _spilled(FLOAT * blocking.tiles * products * blocking.filters, _NEAR)
    time += strips * (_STRIP + STRIP_ROWS * _FETCHED_LINE * sums_spilled)

    size = _input_bytes(algorithm, geometry, blocking)
    lines = products * tiles * filled * window.channels / LINE * divide_up(window.filters, blocking.filters)
    time += lines * _FETCHED_LINE * (_spilled(size, _NEAR) + _spilled(size, _FAR))
    if stored:
        size = FLOAT * products * depth * window.filters
        lines = blocks * size / FLOAT / LINE
        time += lines * _FETCHED_LINE * _spilled(size, _NEAR)
        time = math.hypot(time, lines * _STREAMED_LINE * _spilled(size, _FAR))  # They mostly overlap.
    return time


def _weights(algorithm: Algorithm, geometry: Geometry, blocking: Blocking, machine: Machine) -> float:
    window = geometry.window
    taps, pairs = (
        math.prod(window.kernel),
        window.channels // window.groups * round_up(window.filters, machine.panel),
    )
    time = _PACK * taps * pairs
    floats = algorithm.coefficients * pairs
    if algorithm is not DIRECT:
        time += _WEIGHT * floats
    if algorithm is not DIRECT and not algorithm.is_winograd:
        time += _FOURIER_WEIGHT * floats + _FOURIER_TAP * algorithm.side * taps * pairs
    if blocking.weights_first:
        return time + floats / LINE * _WRITTEN_LINE * _spilled(FLOAT * floats, _FAR / 2)
    group_bytes = FLOAT * (algorithm.group + taps) * blocking.channels * blocking.filters
    time += floats / LINE * _FETCHED_LINE * _spilled(group_bytes, _NEAR)
    return time * divide_up(algorithm.tiles(geometry), blocking.tiles)


def _transforms(algorithm: Algorithm, geometry: Geometry, blocking: Blocking, machine: Machine) -> float:
    window = geometry.window
    coefficients = algorithm.tiles(geometry) * algorithm.coefficients * algorithm.filled(geometry)
    wide = _WIDE_TILE if algorithm.side > 8 else 0
    far = _spilled(_input_bytes(algorithm, geometry, blocking), _FAR / 4) * 2 * _AWAITED_LINE / LINE
    shared = _SHARED if blocking.shared_blocks and machine.threads > 1 else 0
    time = coefficients * round_up(window.channels, machine.width) * (_INPUT + wide + far + shared)

    sums_spilled = _spilled(FLOAT * blocking.tiles * algorithm.coefficients * blocking.filters, _NEAR)
    far = sums_spilled * 2 * _FETCHED_LINE / LINE
    time += coefficients * round_up(window.filters, machine.width) * (_OUTPUT + wide + far)
    floats = math.prod(geometry.output_shape)
    return time + floats * (_PIXEL + _FAR_PIXEL * _spilled(FLOAT * floats, _FAR))
