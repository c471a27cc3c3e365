"""The error of an output against the definition of a convolution, in float64."""

import itertools
import math

import numpy as np
import numpy.typing as npt

from headrace._suites.conv.convolver import ConvProblem, Floats
from headrace._suites.conv.layers import Layer

_OPERATIONS = 4e8  # What the reference may cost: some hundredths of a second.
_INPUTS = 4_000_000  # How many it may gather, which is the limit in a depthwise layer.
_FEWEST_PIXELS, _MOST_PIXELS = 32, 4096
_FILTERS_AT_ONCE = 64


def relative_error(problem: ConvProblem, output: Floats) -> float:
    """Relative L2 over every channel of the sampled pixels. Not finite if any value of `output` is not."""
    if not math.isfinite(output.sum()):
        return math.inf
    image, row, column = sampled_pixels(problem.layer)
    patches = _patches(problem, image, row, column)
    filters = problem.weight.reshape(problem.layer.groups, -1, patches.shape[-1])
    blocks = np.split(filters, range(_FILTERS_AT_ONCE, filters.shape[1], _FILTERS_AT_ONCE), axis=1)
    sums = np.concatenate([patches @ block.astype(np.float64).swapaxes(1, 2) for block in blocks], axis=2)
    expected = sums.swapaxes(0, 1).reshape(len(image), -1) + problem.bias
    return float(np.linalg.norm(output[image, :, row, column] - expected) / np.linalg.norm(expected))


def sampled_pixels(layer: Layer) -> npt.NDArray[np.intp]:
    """Images, rows and columns: of every output pixel where that is cheap.

    Otherwise those of the corners, the middles of the edges and the centre of the first and the last image,
    and of seeded pixels that go round the images in turn.
    """
    extents = layer.batch_size, *layer.output_size
    affordable = int(_OPERATIONS / (layer.operations / math.prod(extents)))
    affordable = min(affordable, _INPUTS // (layer.input_channels * math.prod(layer.kernel_size)))
    count = min(max(affordable, _FEWEST_PIXELS), _MOST_PIXELS)
    if math.prod(extents) <= count:
        return np.indices(extents).reshape(3, -1)
    marks = ({0, size // 2, size - 1} for size in layer.output_size)
    borders = np.array(list(itertools.product({0, layer.batch_size - 1}, *marks))).T
    scattered = np.random.default_rng(0).integers(extents, size=(count, 3)).T
    scattered[0] = np.arange(count) * max(1, layer.batch_size // count) % layer.batch_size
    return np.hstack([borders, scattered])


def _patches(
    problem: ConvProblem, image: npt.NDArray[np.intp], row: npt.NDArray[np.intp], column: npt.NDArray[np.intp]
) -> npt.NDArray[np.float64]:
    """For each group, a row for each pixel with the inputs under its kernel, ordered as a filter is."""
    layer = problem.layer
    patches = np.zeros((len(image), layer.input_channels, *layer.kernel_size))
    for down, across in np.ndindex(layer.kernel_size):
        y = row * layer.stride - layer.padding + down * layer.dilation
        x = column * layer.stride - layer.padding + across * layer.dilation
        inside = (y >= 0) & (y < layer.input_size[0]) & (x >= 0) & (x < layer.input_size[1])
        patches[inside, :, down, across] = problem.images[image[inside], :, y[inside], x[inside]]
    return patches.reshape(len(image), layer.groups, -1).swapaxes(0, 1)
