"""Checks the segmentation recipe: each image is a crop of its picture, and its mask the same crop."""

from statistics import median

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

import headrace as hr
from headrace._suites.loader.checks import reference
from headrace._suites.loader.checks.pixels import MISSED_CROPS, collect_parts, is_other_picture, report_error
from headrace._suites.loader.checks.reference import Crop, Levels
from headrace._suites.loader.feed import Feed
from headrace._suites.loader.recipes import Box, centre_crop

_GRID = 16  # The search compares this many pixels each way.
_MISPLACED_SHARE = 0.05  # Libraries round a nearest neighbour differently, which moves the regions' borders.


def check_masks(state: hr.State, feed: Feed) -> None:
    """Report the pixel error, and fail the case for other pictures or masks, or for crops that never vary."""
    config, first, second = feed.config, collect_parts(state, feed, 0), collect_parts(state, feed, 1)
    if first is None or second is None:
        return
    errors, strangers, misplaced, crops = [], 0, 0, []
    for label, file in enumerate(config.dataset.listing()[0]):
        picture = reference.decode(file)
        size, _ = centre_crop(*picture.size, config.size)
        picture = picture.resize(size, Image.Resampling.BILINEAR)
        with Image.open(config.dataset.mask_of(file)) as stored:
            classes = stored.resize(size, Image.Resampling.NEAREST)
        for image, mask in (first[label], second[label]):
            crops.append(crop := _find_crop(np.asarray(picture, np.float32), image))
            expected = _cropped(picture, crop)
            errors.append(reference.pixel_error(image, expected))
            strangers += is_other_picture(image, expected)
            misplaced += bool(np.mean(mask != _cropped(classes, crop)) > _MISPLACED_SHARE)
        state.progress()

    if strangers > MISSED_CROPS:
        state.check(False, f"{strangers} of {len(errors)} images are not a crop of their label's picture")
    elif misplaced > MISSED_CROPS:
        state.check(False, f"{misplaced} of {len(errors)} masks do not have the classes under their image")
    else:
        repeats = sum(one.box == other.box for one, other in zip(crops[::2], crops[1::2], strict=True))
        state.check(repeats <= len(first) / 2, "it repeats its crops in the next epoch")
        state.check(len({crop.flipped for crop in crops}) == 2, "it does not flip at random")
        state.check(list(first) != list(second), "it repeats its order in the next epoch")
    report_error(state, feed, median(errors))


def _cropped(picture: Image.Image, crop: Crop) -> Levels:
    values = np.asarray(picture.crop(crop.box), np.float32)
    return values[:, ::-1] if crop.flipped else values


def _find_crop(picture: Levels, image: Levels) -> Crop:
    """Tries every place and both flips."""
    side, step = len(image), max(len(image) // _GRID, 1)
    windows = sliding_window_view(picture, image.shape)[:, :, 0, ::step, ::step]
    targets = image[::step, ::step], image[:, ::-1][::step, ::step]
    errors = np.array([[np.abs(row - target).sum(axis=(1, 2, 3)) for row in windows] for target in targets])
    flipped, top, left = map(int, np.unravel_index(errors.argmin(), errors.shape))
    return Crop(Box(left, top, left + side, top + side), bool(flipped))
