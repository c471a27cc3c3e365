"""Stored chunk shapes that are worth racing for a box.

A read costs something for each chunk that it touches, and something for each byte of them. Among chunks
of one size both are least for the shape that the box touches fewest of, and that follows from geometry.
Which size is best depends on the library, the codec and the disk, so several sizes race.
"""

import math

from headrace._suites.storage.boxes import Boxes, Shape

_SMALLEST, _LARGEST = 32 << 10, 8 << 20
_FRACTIONS_OF_THE_BOX = (1 / 16, 1 / 4, 1)
_STEP = 4


def candidates(boxes: Boxes, itemsize: int) -> list[Shape]:
    """Up to four shapes, from the smallest."""
    box_bytes = math.prod(boxes.box) * itemsize
    # A tiny or a huge box still gets three sizes to choose from.
    largest = min(max(box_bytes, _SMALLEST * _STEP**2), _LARGEST)
    shapes = [_fewest_touched(boxes, int(largest * part) // itemsize) for part in _FRACTIONS_OF_THE_BOX]
    if _SMALLEST / _STEP <= box_bytes <= _LARGEST * _STEP and boxes.amplification(boxes.box) == 1:
        shapes.append(boxes.box)
    return sorted(dict.fromkeys(shapes), key=math.prod)


def _fewest_touched(boxes: Boxes, elements: int) -> Shape:
    """Grow a chunk from one element, each time along the dimension where that spares the most chunks."""
    ladders = [_ladder(size, side, boxes) for size, side in zip(boxes.shape, boxes.box, strict=True)]

    def touched(axis: int, chunk: int) -> float:
        size, side = boxes.shape[axis], boxes.box[axis]
        step = math.gcd(side, chunk) if boxes.strategy == "sequential" else 1
        return math.ceil(size / chunk) if side == size else min(1 + (side - step) / chunk, -(-size // chunk))

    def worth(axis: int) -> tuple[float, int, int]:
        now, then = ladders[axis][:2]
        spared = math.log(touched(axis, now) / touched(axis, then)) / math.log(then / now)
        return round(spared, 6), -now, axis  # Among equals the shortest side, and then the last.

    while True:
        chunk = tuple(ladder[0] for ladder in ladders)
        growing = [
            axis
            for axis, ladder in enumerate(ladders)
            if ladder[1:] and math.prod(chunk) // ladder[0] * ladder[1] <= elements
        ]
        best = max(growing, key=worth, default=None)
        # Once no step spares a chunk, growing only adds bytes, unless the chunk is too small for a file.
        if best is None or (not worth(best)[0] and math.prod(chunk) * _STEP > min(elements, _SMALLEST)):
            return chunk
        del ladders[best][0]


def _ladder(size: int, side: int, boxes: Boxes) -> list[int]:
    """The lengths that a chunk may have along one dimension, in rising order."""
    powers = [1 << n for n in range(size.bit_length())]
    if side == size:  # Equal parts leave no padding at the edge.
        lengths = [-(-size // power) for power in powers]
    elif boxes.strategy == "sequential":  # Divisors and multiples keep the boxes aligned.
        lengths = [side * power for power in powers]
        while side > 1:
            side //= next((n for n in range(2, math.isqrt(side) + 1) if side % n == 0), side)
            lengths.append(side)
    else:
        lengths = powers
    return sorted({1, size, *(length for length in lengths if length < size)})
