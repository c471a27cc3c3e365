"""The boxes that operations read and write: their shape, where they fall, and the chunks that they touch."""

import itertools
import math
import random
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Shape = tuple[int, ...]
Region = tuple[slice, ...]
Strategy = Literal["random", "sequential"]

_SAMPLED_BOXES = 2000


def shape_text(shape: Shape | list[int]) -> str:
    return "x".join(map(str, shape))


def cube_of(elements: int, shape: Shape) -> Shape:
    """Each side is min(f, dimension), for the largest f that keeps the whole within `elements`."""

    def cube(side: int) -> Shape:
        return tuple(min(side, size) for size in shape)

    sides = range(1, max(shape) + 1)
    return cube(max(1, bisect_right(sides, elements, key=lambda side: math.prod(cube(side)))))


def completed(flag: str, sides: Shape, shape: Shape) -> Shape:
    """`sides` with the whole dimension for each zero or missing entry."""
    if len(sides) > len(shape):
        raise ValueError(
            f"{flag} {shape_text(sides)} has {len(sides)} dimensions, but the array ({shape_text(shape)}) "
            f"has {len(shape)}"
        )
    return tuple(side or size for side, size in itertools.zip_longest(sides, shape))


def clipped(sides: Shape, shape: Shape) -> Shape:
    return tuple(map(min, sides, shape))


def rounded_up(sides: Shape, unit: Shape) -> Shape:
    return tuple(-(-side // step) * step for side, step in zip(sides, unit, strict=True))


def aligned_box(box: Shape, unit: Shape, shape: Shape) -> Shape:
    """The nearest box that is whole chunks."""
    return clipped(
        tuple(max(1, round(side / step)) * step for side, step in zip(box, unit, strict=True)), shape
    )


def chunks_under(region: Region, chunks: Shape) -> list[range]:
    """Along each dimension, the indexes of the chunks that a region touches."""
    return [range(s.start // c, (s.stop - 1) // c + 1) for s, c in zip(region, chunks, strict=True)]


def slabs(shape: Shape, unit: Shape, elements: int) -> Iterator[Region]:
    """Regions that cover an array once, each of whole `unit`s and, where that allows, within `elements`."""
    sides = list(clipped(unit, shape))
    for axis in reversed(range(len(shape))):
        sides[axis] = min(shape[axis], sides[axis] * max(1, elements // math.prod(sides)))
    for origin in itertools.product(*(range(0, n, side) for n, side in zip(shape, sides, strict=True))):
        yield tuple(slice(at, min(at + side, n)) for at, side, n in zip(origin, sides, shape, strict=True))


@dataclass(frozen=True)
class Boxes:
    """An endless, repeatable sequence of boxes in an array."""

    shape: Shape
    box: Shape
    strategy: Strategy

    @property
    def grid(self) -> Shape:
        """How many whole boxes lie along each dimension."""
        return tuple(size // side for size, side in zip(self.shape, self.box, strict=True))

    @property
    def grid_size(self) -> int:
        return math.prod(self.grid)

    def regions(self, seed: str, skip: int = 0) -> Iterator[Region]:
        """`seed` decides where random boxes fall, and `skip` where on the grid sequential ones start."""
        if self.strategy == "random":
            draw = random.Random(seed).random
            rooms = [(size - side + 1, side) for size, side in zip(self.shape, self.box, strict=True)]
            while True:
                yield tuple([slice(at := int(draw() * room), at + side) for room, side in rooms])
        fastest_first = list(zip(self.grid, self.box, strict=True))[::-1]
        for number in itertools.count(skip):
            region = []
            for count, side in fastest_first:
                number, place = divmod(number, count)
                region.append(slice(place * side, (place + 1) * side))
            yield tuple(region[::-1])

    def amplification(self, chunks: Shape) -> float:
        """The elements of the chunks that a box touches, for each element of the box, on average."""
        ratio = 1.0
        for size, side, chunk in zip(self.shape, self.box, chunks, strict=True):
            starts = range(0, size - side + 1, side if self.strategy == "sequential" else 1)
            starts = starts[: max(_SAMPLED_BOXES // chunk, 1) * chunk]  # They repeat with that period.
            touched = sum((at + side - 1) // chunk - at // chunk + 1 for at in starts) / len(starts)
            ratio *= touched * chunk / side
        return ratio

    def share_no_chunk(self, chunks: Shape) -> bool:
        """Whether two different boxes never touch the same chunk."""
        return self.strategy == "sequential" and all(
            count == 1 or side % chunk == 0
            for count, side, chunk in zip(self.grid, self.box, chunks, strict=True)
        )
