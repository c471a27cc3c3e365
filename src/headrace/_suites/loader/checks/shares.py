"""Checks the recipes of timm and DINO, whose outcomes are too many to try, by how often each step shows.

The contender runs the whole recipe on a chequerboard of two light colours. The squares in an image tell the
size of its crop, their edges whether it was blurred, and their colours what else was done to it. Each share
must be near the one that the recipe gives, so a contender that leaves out a step, and its cost, is wrong.
"""

from collections.abc import Iterator, Sequence
from math import sqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import headrace as hr
from headrace._suites.loader.checks.pixels import collect_parts
from headrace._suites.loader.checks.reference import Levels
from headrace._suites.loader.data.dataset import JPEG, Dataset
from headrace._suites.loader.feed import Feed
from headrace._suites.loader.recipes import DINO_GREY, DINO_JITTER, DINO_VIEWS, TIMM_ERASING, View

SIZE = 112
"""The side of the output in this check."""

_BOARDS = 256
_SQUARES, _SQUARE = 8, 32  # Whole blocks of a JPEG, which so keeps the colours flat.
# No jitter takes the lighter colour below the level at which solarising starts.
_COLOURS = np.array([(190, 170, 150), (250, 240, 225)], np.uint8)
_TIMM_FILL = (124, 116, 104)
_SAME_COLOUR = 2.5  # In levels of 255.
_BLURRED_EDGE = 0.42  # The steepest step between two pixels, as a share of the contrast, at a sigma of 0.9.
_DEVIATIONS = 5  # A faithful contender is this far from a share less than once in a million times.

# What timm and torchvision give on 1,000 boards, where it does not follow from the recipe's numbers.
_TIMM_MOVED, _TIMM_RECOLOURED, _TIMM_BICUBIC, _TIMM_AREA = 0.27, 0.44, 0.53, 0.43
_VISIBLE_BLURS = 0.555
_DINO_AREAS = {(0.4, 1.0): 0.59, (0.05, 0.4): 0.206}


class _Share(NamedTuple):
    what: str
    expected: float
    found: Sequence[float]
    """For each image, from 0 to 1."""
    deviation: float | None = None
    """Of one image's value. By default that of a coin with the expected share."""

    def holds(self) -> bool:
        deviation = self.deviation or sqrt(self.expected * (1 - self.expected))
        if not self.found:
            return False
        return bool(
            abs(np.mean(self.found) - self.expected) <= _DEVIATIONS * deviation / sqrt(len(self.found))
        )


def write_boards(folder: Path) -> Dataset:
    """The same board many times, each with its own label."""
    squares = np.indices((_SQUARES, _SQUARES)).sum(axis=0) % 2
    board = Image.fromarray(_COLOURS[squares].repeat(_SQUARE, axis=0).repeat(_SQUARE, axis=1))
    board.save(folder / "board.jpg", quality=100, subsampling=0)
    for label in range(_BOARDS):
        (folder / "boards" / f"{label:03}").mkdir(parents=True)
        (folder / "boards" / f"{label:03}" / "board.jpg").symlink_to(folder / "board.jpg")
    return Dataset(folder / "boards", (JPEG,))


def check_shares(state: hr.State, feed: Feed) -> None:
    """Fail the case unless each step of its recipe shows on the boards about as often as it should."""
    if (samples := collect_parts(state, feed, 0)) is None:
        return
    outputs = list(zip(*samples.values(), strict=True))
    for share in _timm_shares(outputs[0]) if feed.config.recipe == "timm" else _dino_shares(outputs):
        if not share.holds():
            found = np.mean(share.found or 0)
            state.check(False, f"{share.what} is {found:.0%}, where the recipe gives {share.expected:.0%}")
            return
    if len(outputs) > 1:
        repeats = np.mean([np.array_equal(*pair) for pair in zip(*outputs[-2:], strict=True)])
        state.check(bool(repeats < 0.5), "its views of an image are copies of each other")


def _timm_shares(images: Sequence[Levels]) -> Iterator[_Share]:
    # Noise is painted over the floats, and so falls between the levels.
    erased = [bool(np.abs(image - image.round()).max() > 0.25) for image in images]
    moved = [_has_colour(image, _TIMM_FILL) for image in images]
    recoloured = [not _has_own_colours(image) for image in images]
    yield _Share("the share of erased images", TIMM_ERASING, erased)
    yield _Share("the share of turned, sheared or shifted images", _TIMM_MOVED, moved)
    yield _Share("the share of recoloured images", _TIMM_RECOLOURED, recoloured)
    plain = [
        image for image, *changes in zip(images, erased, moved, recoloured, strict=True) if not any(changes)
    ]
    overshoots = [bool(image[..., 2].max() > _COLOURS[1, 2] + _SAME_COLOUR) for image in plain]
    yield _Share("the share of bicubic resizes", _TIMM_BICUBIC, overshoots)
    yield _Share("the mean area of its crops", _TIMM_AREA, list(map(_area, plain)), 0.25)


def _dino_shares(outputs: Sequence[Sequence[Levels]]) -> Iterator[_Share]:
    groups: dict[View, list[Levels]] = {}
    for view, images in zip(DINO_VIEWS, outputs, strict=True):
        groups.setdefault(view, []).extend(images)
    for view, images in groups.items():
        where = f"in view {DINO_VIEWS.index(view) + 1}"
        solarised = [bool(image.max() < 127.5) for image in images]
        yield _Share(f"the share of solarised images {where}", view.solarize, solarised, 0.4)
        rest = [image for image, dark in zip(images, solarised, strict=True) if not dark]
        grey = [bool(np.abs(image[..., 0] - image[..., 2]).max() < 0.5) for image in rest]
        yield _Share(f"the share of grey images {where}", DINO_GREY, grey)
        jittered = [not _has_own_colours(image) for image, lost in zip(rest, grey, strict=True) if not lost]
        yield _Share(f"the share of jittered images {where}", DINO_JITTER, jittered)
        blurred = list(map(_is_blurred, rest))
        yield _Share(f"the share of blurred images {where}", view.blur * _VISIBLE_BLURS, blurred, 0.5)
        yield _Share(
            f"the mean area of its crops {where}", _DINO_AREAS[view.area], list(map(_area, rest)), 0.15
        )


def _has_colour(image: Levels, colour: Sequence[int]) -> bool:
    red, green, blue = (np.abs(image[..., c] - colour[c]) < _SAME_COLOUR for c in range(3))
    return bool((red & green & blue).mean() > 0.01)


def _has_own_colours(image: Levels) -> bool:
    return all(_has_colour(image, colour) for colour in _COLOURS.tolist())


def _is_blurred(image: Levels) -> bool:
    blue = image[..., 2]
    steepest = max(np.abs(np.diff(blue, axis=axis)).max() for axis in (0, 1))
    return bool(steepest < _BLURRED_EDGE * np.ptp(blue))


def _area(image: Levels) -> float:
    """Roughly the share of the board that it shows, from the edges that its clearest row and column cross."""
    area = 1.0
    for lines in (image[..., 2], image[..., 2].T):
        line = lines[np.ptp(lines, axis=1).argmax()]
        area *= np.count_nonzero(np.diff(line > (line.min() + line.max()) / 2)) / _SQUARES
    return area
