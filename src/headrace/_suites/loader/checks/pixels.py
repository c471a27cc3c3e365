"""Runs a contender on the probes and compares what it delivers with the reference."""

from statistics import median

import numpy as np
from PIL import Image

import headrace as hr
from headrace._suites.loader.checks import reference
from headrace._suites.loader.checks.crop_search import find_crop
from headrace._suites.loader.checks.reference import ROUNDING_ERROR, Levels, pixel_error, thumbnail
from headrace._suites.loader.feed import Feed, arrays_of
from headrace._suites.loader.recipes import OFFSET, SCALE

# In levels of 255.
_WRONG_ERROR = 10.0  # A larger pixel error is no shortcut any more.
_OTHER_PICTURE = 6.0  # Thumbnails this far apart show different things.

_THUMBNAIL_SIDE = 8
MISSED_CROPS = 1  # The search can miss the crop of a picture that repeats itself, such as a fence.
_REPEATED_SHARE = 0.5
_SMALLEST_VARIED = 16  # A picture with a shorter side has so few crops that one may well come twice.


def check_pixels(state: hr.State, feed: Feed) -> None:
    """Report the pixel error, and fail the case for other pictures or, in training, the same ones again."""
    config = feed.config
    first, second = collect(state, feed, 0), collect(state, feed, 1)
    if first is None or second is None:
        return
    errors, strangers, repeats = [], 0, []
    for label, file in enumerate(config.dataset.listing()[0]):
        picture = reference.decode(file)
        # Half from each epoch, since a contender may take another path once it is warm.
        image, other = (second[label], first[label]) if label % 2 else (first[label], second[label])
        if config.train:
            expected = reference.training_image(picture, config.size, find_crop(picture, image))
        else:
            expected = reference.evaluation_image(picture, config.size)
        errors.append(pixel_error(image, expected))
        strangers += is_other_picture(image, expected)
        if _crops_differ(picture, image):
            repeats.append(np.array_equal(image, other) or np.array_equal(image, other[:, ::-1]))
        state.progress()

    if strangers > (MISSED_CROPS if config.train else 0):
        part = "a crop" if config.train else "the centre"
        state.check(False, f"{strangers} of {len(errors)} images are not {part} of their label's picture")
    report_error(state, feed, median(errors))  # Not the mean, which one missed crop would spoil.
    if config.train:
        state.check(sum(repeats) <= _REPEATED_SHARE * len(repeats), "it repeats its crops in the next epoch")
        state.check(list(first) != list(second), "it repeats its order in the next epoch")


def report_error(state: hr.State, feed: Feed, error: float) -> None:
    state.metric("pixel_error", round(error, 3), "levels")
    if error > _WRONG_ERROR:
        state.check(False, f"its pixel error is above {_WRONG_ERROR:g} levels")
    elif error > ROUNDING_ERROR and not feed.shortcuts:
        state.caveat("its pixels differ from torchvision's by more than rounding")


def collect(state: hr.State, feed: Feed, number: int) -> dict[int, Levels] | None:
    """As `collect_parts`, for a recipe that makes one image of a sample."""
    samples = collect_parts(state, feed, number)
    return None if samples is None else {label: image for label, (image,) in samples.items()}


def collect_parts(state: hr.State, feed: Feed, number: int) -> dict[int, tuple[Levels, ...]] | None:
    """An epoch's images and masks by label, in order of arrival; None, with a failed check, if malformed."""
    samples: list[tuple[Levels, ...]] = []
    labels: list[int] = []
    for batch, batch_labels in feed.epoch(number):
        arrays = [np.asarray(feed.to_host(array)) for array in arrays_of(batch)]
        images, masks = arrays[: len(feed.config.sides)], arrays[len(feed.config.sides) :]
        has_shapes = [array.shape[1:] for array in arrays] == feed.shapes()
        if not (has_shapes and all(each.dtype == np.float32 and np.isfinite(each).all() for each in images)):
            state.check(False, "its images are not finite float32 of the size asked for")
            return None
        if any(each.dtype.kind not in "iu" for each in masks):
            state.check(False, "its masks are not whole numbers")
            return None
        levels = [_levels(each if feed.channels_last else each.transpose(0, 2, 3, 1)) for each in images]
        samples.extend(zip(*levels, *(each.astype(np.float32) for each in masks), strict=False))
        labels.extend(batch_labels.tolist())
        state.progress()
    if sorted(labels) != feed.config.dataset.listing()[1] or len(samples) != len(labels):
        state.check(False, "it does not deliver every sample once in an epoch")
        return None
    return dict(zip(labels, samples, strict=True))


def _levels(images: Levels) -> Levels:
    return np.asarray((images - np.array(OFFSET, np.float32)) / np.array(SCALE, np.float32), np.float32)


def is_other_picture(image: Levels, other: Levels) -> bool:
    return pixel_error(thumbnail(image, _THUMBNAIL_SIDE), thumbnail(other, _THUMBNAIL_SIDE)) > _OTHER_PICTURE


def _crops_differ(picture: Image.Image, image: Levels) -> bool:
    """Whether another crop of the picture would all but surely look different from this one."""
    return min(picture.size) >= _SMALLEST_VARIED and bool(np.ptp(image, axis=(0, 1)).max() > 1)
