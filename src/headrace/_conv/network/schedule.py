"""Cuts a network into sections, each of which takes a few images at a time through all of its layers.

A network's first layers have large images and few weights. They are fastest if each thread takes one image
through them alone, so that it stays in cache. The last have small images and many weights, and are fastest on
many images at once, so that the weights are fetched seldom.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from headrace._conv.blocking import divide_up
from headrace._conv.network.layers import Convolution, Layer, Shape

_MOST_IMAGES = 32  # More would only take more memory.
_CACHED_WEIGHTS = 1 << 19  # Floats. So few cost little to fetch again for each image.
_ENOUGH_PIXELS = 500  # With so many in an image, the arithmetic outweighs the wait for any weights.
_UNEVEN_TURNS = 8  # With so many images for each thread, it matters little that some threads get one more.


class Section(NamedTuple):
    layers: range
    images: int
    threads_apart: bool


def sections(layers: Sequence[Layer], results: Sequence[Shape], threads: int) -> list[Section]:
    batch = results[0][0]
    together = divide_up(batch, divide_up(batch, _MOST_IMAGES))
    if batch % threads and batch < _UNEVEN_TURNS * threads:
        return [Section(range(len(layers)), together, threads_apart=False)]

    # Small images seldom grow again, so the stretch between two layers that need many stays with them.
    needy = [number for number, layer in enumerate(layers) if _needs_many_images(layer, results[number])]
    middle = range(needy[0], needy[-1] + 1) if needy else range(0)
    found = []
    for is_together, numbers in groupby(range(len(layers)), key=middle.__contains__):
        first, *others = numbers
        span = range(first, first + 1 + len(others))
        found.append(Section(span, together, False) if is_together else Section(span, 1, True))
    return found


def _needs_many_images(layer: Layer, result: Shape) -> bool:
    if not isinstance(layer, Convolution):
        return False
    return layer.weight.size > _CACHED_WEIGHTS and result[2] * result[3] < _ENOUGH_PIXELS
