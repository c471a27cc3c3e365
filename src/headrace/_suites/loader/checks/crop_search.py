"""Finds the crop and flip that turned a picture into a training image.

No library tells which box it drew, and each draws from a generator of its own. Recovering the box from the
output lets the very code that was timed be compared with the reference, for every contender alike.

1. Slide a thumbnail of the image, and its mirror, over the picture at every plausible box size.
2. Refine the best boxes by Gauss-Newton steps at rising resolution (Lucas-Kanade image alignment).
3. Round to whole pixels, and move single edges while that lowers the error.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from headrace._suites.loader.checks.reference import Crop, Levels, pixel_error, thumbnail, training_image
from headrace._suites.loader.recipes import CROP_AREA, CROP_ASPECT, Box, largest_crop

_Edges = NDArray[np.float64]
"""Left, top, right and bottom, in fractions of a pixel."""

_COARSE_SIDE = 12
_SIZE_STEP = 1.12
_CANDIDATES = 24
_ALIGNMENT_STEPS = 8
_SETTLED = 0.02  # A step of less than this share of a thumbnail's pixel ends an alignment.
_ALIGNED = 0.04  # A residual of less than this share of the image's contrast ends the search.
_EXACT = 0.5  # An error this small, in levels, is rounding: no neighbouring box needs trying.


def find_crop(picture: Image.Image, image: Levels) -> Crop:
    """The crop of `picture` that comes closest to `image`. It says nothing of how close that is."""
    pyramid = _Pyramid(picture)
    views = {False: image, True: image[:, ::-1]}
    aligners = {flipped: [_Aligner(view, 16), _Aligner(view, 40)] for flipped, view in views.items()}
    best = (math.inf, np.zeros(4), False)
    for edges, flipped in _candidates(pyramid, thumbnail(image, _COARSE_SIDE)):
        for aligner in aligners[flipped]:
            edges, residual = aligner.align(pyramid, edges)
        if residual < best[0]:
            best = (residual, edges, flipped)
        if residual < _ALIGNED:
            break
    _, edges, flipped = best
    edges, _ = _Aligner(views[flipped], min(len(image), 112)).align(pyramid, edges)
    return Crop(_nearest_box(picture, views[flipped], edges), flipped)


class _Pyramid:
    """A picture at halving sizes, so that a look at a large one costs no more than at a small one."""

    def __init__(self, picture: Image.Image) -> None:
        self.size = picture.size
        self._levels = [picture]
        while min(self._levels[-1].size) >= 64:
            self._levels.append(self._levels[-1].reduce(2))

    def view(self, edges: _Edges, width: int, height: int) -> Levels:
        reduction = min((edges[2] - edges[0]) / width, (edges[3] - edges[1]) / height)
        level = min(max(int(math.log2(reduction)) - 1, 0), len(self._levels) - 1)
        left, top, right, bottom = edges / 2**level
        view = self._levels[level].resize(
            (width, height), Image.Resampling.BILINEAR, (left, top, right, bottom)
        )
        return np.asarray(view, np.float32)

    def clamp(self, edges: _Edges) -> _Edges:
        """Inside the picture, and at least a pixel wide and high."""
        start = np.clip(edges[:2], 0, np.subtract(self.size, 1))
        return np.concatenate([start, np.clip(edges[2:], start + 1, self.size)])


def _box_sizes(width: int, height: int) -> Iterator[tuple[float, float]]:
    """A grid over the sizes that the recipe can draw, a step wider on every side."""
    least = min(CROP_AREA[0] * width * height, math.prod(largest_crop(width, height))) / _SIZE_STEP**2
    widest = CROP_ASPECT[1] * _SIZE_STEP
    steps = range(int(math.log(max(width, height), _SIZE_STEP)) + 1)
    for w, h in itertools.product(*([side / _SIZE_STEP**n for n in steps] for side in (width, height))):
        if w * h >= least and 1 / widest <= w / h <= widest and min(w, h) >= 1:
            yield w, h


def _candidates(pyramid: _Pyramid, target: Levels) -> list[tuple[_Edges, bool]]:
    """The best position for each box size and flip, likeliest first."""
    width, height = pyramid.size
    whole = np.array([0, 0, width, height], np.float64)
    centre = target.mean()
    targets = np.stack([view.transpose(2, 0, 1).ravel() for view in (target, target[:, ::-1])]) - centre
    scored = []
    for w, h in _box_sizes(width, height):
        columns, rows = round(_COARSE_SIDE * width / w), round(_COARSE_SIDE * height / h)
        view = pyramid.view(whole, columns, rows) - centre
        windows = sliding_window_view(view, (_COARSE_SIDE, _COARSE_SIDE), axis=(0, 1))
        flat = windows.reshape(-1, targets.shape[1])
        # Squared distances, less the target's own norm, which is the same for all.
        distances = np.einsum("wp,wp->w", flat, flat) - 2 * np.einsum("tp,wp->tw", targets, flat)
        for flipped, distance in zip((False, True), distances, strict=True):
            top, left = divmod(int(distance.argmin()), windows.shape[1])
            cells = np.array([left, top, left + _COARSE_SIDE, top + _COARSE_SIDE])
            edges = cells * np.tile([width / columns, height / rows], 2)
            scored.append((float(distance.min()), pyramid.clamp(edges), flipped))
    scored.sort(key=lambda candidate: candidate[0])
    return [(edges, flipped) for _, edges, flipped in scored[:_CANDIDATES]] or [(whole, False)]


class _Aligner:
    """Moves a box's edges until its view matches one thumbnail of the image."""

    def __init__(self, image: Levels, side: int) -> None:
        target = thumbnail(image, side)
        down, across = np.gradient(target, axis=(0, 1))
        ramp = (np.arange(side) + 0.5) / side
        x, y = ramp[None, :, None], ramp[:, None, None]
        # How each pixel changes as an edge moves by one pixel. The border is left out: a crop's filter
        # stops at the box, while a view's reads past it.
        slopes = np.stack([across * (1 - x), down * (1 - y), across * x, down * y])[:, 1:-1, 1:-1]
        self._slopes = slopes.reshape(4, -1)
        self._inverse = np.linalg.pinv(np.einsum("ip,jp->ij", self._slopes, self._slopes))
        self._target = target[1:-1, 1:-1]
        self._contrast = float(self._target.std(axis=(0, 1)).mean()) + 1
        self._side = side

    def align(self, pyramid: _Pyramid, edges: _Edges) -> tuple[_Edges, float]:
        """Better edges, and the error left as a share of the image's contrast."""
        for _ in range(_ALIGNMENT_STEPS):
            residual = self._target - pyramid.view(edges, self._side, self._side)[1:-1, 1:-1]
            step = self._inverse @ np.einsum("ip,p->i", self._slopes, residual.ravel())
            edges = pyramid.clamp(edges + step * np.tile(edges[2:] - edges[:2], 2) / self._side)
            if np.abs(step).max() < _SETTLED:
                break
        return edges, float(np.abs(residual).mean()) / self._contrast


def _nearest_box(picture: Image.Image, image: Levels, edges: _Edges) -> Box:
    errors: dict[Box, float] = {}

    def error(box: Box) -> float:
        if box not in errors:
            inside = (
                0 <= box.left < box.right <= picture.width and 0 <= box.top < box.bottom <= picture.height
            )
            expected = training_image(picture, len(image), Crop(box, False)) if inside else None
            errors[box] = math.inf if expected is None else pixel_error(image, expected)
        return errors[box]

    box = Box(*(math.floor(edge + 0.5) for edge in edges))
    moves = np.concatenate([np.eye(4, dtype=int), -np.eye(4, dtype=int)])
    for _ in range(_ALIGNMENT_STEPS):
        if error(box) < _EXACT:
            break
        nearest = min((Box(*moved) for moved in (moves + box).tolist()), key=error)
        if error(nearest) >= error(box):
            break
        box = nearest
    return box
