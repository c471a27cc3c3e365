"""Checks that a contender applies AutoAugment's ImageNet policy.

A crop cannot be recovered from an image that was then turned or solarised. But in a strip twenty times as
wide as high none of RandomResizedCrop's attempts fits, and it falls back to the centre. What is left to
chance is the flip and the policy's draws, and those are few enough to try them all.
"""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

import headrace as hr
from headrace._suites.loader.checks import reference
from headrace._suites.loader.checks.pixels import collect
from headrace._suites.loader.data.dataset import JPEG, Dataset
from headrace._suites.loader.feed import Feed
from headrace._suites.loader.recipes import Box
from headrace._suites.policies import IMAGENET_POLICY

SIZE = 64
"""The side of the output in this check."""

_STRIP = (1920, 96)
_CENTRE = Box(896, 0, 1024, 96)
_EPOCHS = 2
_WRONG_ERROR = 3.0  # In levels of 255. Equalising magnifies differences in rounding.
_FEWEST_OUTCOMES = 6  # In 24 draws, a faithful policy has about 16.

# Each takes a signed share of the largest magnitude.
_OPERATIONS: dict[str, Callable[[Image.Image, float], Image.Image]] = {
    "AutoContrast": lambda image, _: ImageOps.autocontrast(image),
    "Color": lambda image, share: ImageEnhance.Color(image).enhance(1 + 0.9 * share),
    "Contrast": lambda image, share: ImageEnhance.Contrast(image).enhance(1 + 0.9 * share),
    "Equalize": lambda image, _: ImageOps.equalize(image),
    "Invert": lambda image, _: ImageOps.invert(image),
    "Posterize": lambda image, share: ImageOps.posterize(image, 8 - round(4 * share)),
    "Rotate": lambda image, share: image.rotate(30 * share),
    "Sharpness": lambda image, share: ImageEnhance.Sharpness(image).enhance(1 + 0.9 * share),
    "ShearX": lambda image, share: image.transform(
        image.size, Image.Transform.AFFINE, (1, 0.3 * share, 0, 0, 1, 0)
    ),
    "Solarize": lambda image, share: ImageOps.solarize(image, int(np.ceil(255 * (1 - share) - 1e-6))),
}
_SIGNED = {"Color", "Contrast", "Rotate", "Sharpness", "ShearX"}

_Outcome = tuple[tuple[str, float], ...]


def write_strips(probes: Dataset, folder: Path) -> Dataset:
    """Each probe in the centre of a strip, with its own label."""
    for label, file in enumerate(probes.listing()[0]):
        strip = Image.new("RGB", _STRIP)
        strip.paste(reference.decode(file).resize((_CENTRE.right - _CENTRE.left, _CENTRE.bottom)), _CENTRE)
        (folder / f"{label:02}").mkdir()
        strip.save(folder / f"{label:02}" / "strip.jpg", quality=95, subsampling=0)
    return Dataset(folder, (JPEG,))


def check_policy(state: hr.State, feed: Feed) -> None:
    """Fail the case unless its images of the strips are varied outcomes of the policy."""
    epochs = [images for number in range(_EPOCHS) if (images := collect(state, feed, number))]
    if len(epochs) < _EPOCHS:
        return
    outcomes = sorted(set(_outcomes()), key=lambda outcome: (len(outcome), outcome))
    errors, seen = [], set()
    for label, file in enumerate(feed.config.dataset.listing()[0]):
        crop = reference.decode(file).crop(_CENTRE).resize((SIZE, SIZE), Image.Resampling.BILINEAR)
        views = crop, ImageOps.mirror(crop)
        candidates = np.array([[_apply(outcome, view) for view in views] for outcome in outcomes], np.float32)
        for images in epochs:
            distances = np.abs(candidates - images[label]).mean(axis=(2, 3, 4)).min(axis=1)
            errors.append(float(distances.min()))
            seen.add(int(distances.argmin()))
        state.progress()
    if median(errors) > _WRONG_ERROR:
        state.check(False, "its images are not what AutoAugment's ImageNet policy can give")
    else:
        state.check(len(seen) >= _FEWEST_OUTCOMES, "it leaves out most of AutoAugment's policy")


def _outcomes() -> Iterator[_Outcome]:
    for pair in IMAGENET_POLICY:
        for first, second in itertools.product(*(_draws(*operation) for operation in pair)):
            yield first + second


def _draws(name: str, chance: float, level: int) -> Iterator[_Outcome]:
    if chance < 1:
        yield ()
    if chance > 0:
        for sign in (1, -1) if name in _SIGNED else (1,):
            yield ((name, sign * level / 9),)


def _apply(outcome: _Outcome, image: Image.Image) -> Image.Image:
    for name, share in outcome:
        image = _OPERATIONS[name](image, share)
    return image
