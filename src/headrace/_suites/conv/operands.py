"""Zero-mean Gaussian operands, and memory in the same state for every contender."""

import math
import mmap

import numpy as np

from headrace._suites.conv.convolver import ConvProblem, Floats
from headrace._suites.conv.layers import Layer
from headrace._suites.conv.methods import Method

_LINE = 64
_BIAS_SHARE = 0.25  # Of the sums' size: enough to be missed, too little to hide their error.


def aligned(shape: tuple[int, ...]) -> Floats:
    """An uninitialised array that starts a cache line."""
    raw = np.empty(4 * math.prod(shape) + _LINE, np.uint8)
    return np.ndarray(shape, np.float32, raw, -raw.ctypes.data % _LINE)


class _Noise:
    """The start of one seeded stream. The cases of a process share it: drawing is slower than convolving."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._drawn = aligned((0,))

    def take(self, shape: tuple[int, ...]) -> Floats:
        count, known = math.prod(shape), self._drawn
        if count > known.size:
            self._drawn = aligned((count,))
            self._drawn[: known.size] = known
            self._random.standard_normal(dtype=np.float32, out=self._drawn[known.size :])
        return self._drawn[:count].reshape(shape)


_IMAGES, _WEIGHTS, _BIASES = map(_Noise, range(3))


def problem_for(layer: Layer, method: Method, threads: int) -> ConvProblem:
    batch, channels, rows, columns = layer.input_shape
    if method.layout == "channels-last":
        images = _IMAGES.take((batch, rows, columns, channels)).transpose(0, 3, 1, 2)
    else:
        images = _IMAGES.take(layer.input_shape)
    weight = _WEIGHTS.take(layer.weight_shape)
    bias = _BIASES.take((layer.output_channels,)) * np.float32(_BIAS_SHARE * math.sqrt(weight[0].size))
    return ConvProblem(layer, method, threads, images, weight, bias)


def fault_in_heap(layer: Layer) -> None:
    """Leave malloc with touched pages for two outputs, so that no timed call is the first to use one."""
    spare = np.empty(2 * 4 * math.prod(layer.output_shape), np.uint8)
    spare[:: mmap.PAGESIZE] = 0
