"""Boxes and points: from a batch's cells or members to one array, which the engine moves."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.pixels.mask_files import NPY_MAGIC, read_npy
from headrace._loading.pixels.views import BySample, Part
from headrace._loading.samples.columns import Values
from headrace._loading.samples.targets import Boxes, Target


@dataclass(frozen=True)
class Coordinates:
    rows: NDArray[np.float32]
    """Those of all slots, one after another. A row is a box or a point."""
    counts: list[int]
    shapes: list[tuple[int, ...]]
    causes: dict[int, str]

    @classmethod
    def of(cls, target: Target, cells: Values) -> "Coordinates":
        word, width = ("boxes", 4) if isinstance(target, Boxes) else ("points", 2)
        arrays, causes = [], {}
        for slot, cell in enumerate(cells):
            try:
                arrays.append(_array(cell, word, width))
            except (ValueError, TypeError, OverflowError, RecursionError) as error:
                causes[slot] = f"its {word} in {target.name} cannot be read: {error}"
                arrays.append(np.empty((0, width), np.float32))
        rows = np.concatenate(arrays, axis=None).reshape(-1, width)
        counts = [array.size // width for array in arrays]
        if isinstance(target, Boxes):
            is_sound = np.isfinite(rows).all(axis=1) & (rows[:, :2] <= rows[:, 2:]).all(axis=1)
            for row in np.flatnonzero(~is_sound):
                causes.setdefault(
                    int(np.cumsum(counts).searchsorted(row, side="right")),
                    f"its box {rows[row].tolist()} in {target.name} is not x1, y1, x2, y2; if it is x, y, "
                    "width, height, add x and y to the last two",
                )
        return cls(rows, counts, [array.shape for array in arrays], causes)

    def moved(self, parts: list[Part], output: int) -> BySample:
        rows, first = self.rows.copy(), 0
        for slots, batch in parts:
            move = batch.move_boxes if rows.shape[1] == 4 else batch.move_points
            end = first + sum(self.counts[slots])
            move(output, rows[first:end], self.counts[slots])
            first = end
        samples = zip(accumulate(self.counts), self.counts, self.shapes, strict=True)
        return BySample([rows[end - count : end].reshape(shape) for end, count, shape in samples])


def _array(cell: Any, word: str, width: int) -> NDArray[np.float32]:
    if isinstance(cell, bytes) and cell.startswith(NPY_MAGIC):
        cell = read_npy(cell)
    elif isinstance(cell, bytes | str):
        cell = json.loads(cell) if cell.strip() else None
    if isinstance(cell, Mapping):
        if word not in cell:
            raise ValueError(f'it is an object without the key "{word}"')
        cell = cell[word]
    if isinstance(cell, np.ndarray) and cell.dtype.hasobject:
        cell = cell.tolist()  # Arrow and pandas give a list of lists as an array of arrays.
    array = np.asarray(() if cell is None else cell, np.float32)
    # A table holds a null among floats as NaN throughout.
    if not array.size or (array.flat[0] != array.flat[0] and np.isnan(array).all()):
        return np.empty((0, width), np.float32)
    if array.shape[-1:] != (width,) or (word == "boxes" and array.ndim > 2):
        raise ValueError(f"their shape is {array.shape}, not (n, {width})")
    return array if array.ndim > 1 else array[None]
