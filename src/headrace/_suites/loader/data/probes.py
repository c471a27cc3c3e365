"""Chooses the probes: the few pictures on which every contender's pixels are checked."""

import itertools
import random
from pathlib import Path

import headrace as hr
from headrace._suites.loader.checks import reference
from headrace._suites.loader.checks.crop_search import find_crop
from headrace._suites.loader.data.screening import Picture, choose
from headrace._suites.loader.data.sources import candidates
from headrace._suites.loader.recipes import random_crop

PROBES = 12
_TRIAL_SIZE = 128


def choose_probes(run: hr.Preparation, pictures: list[Picture], scratch: Path) -> list[Picture]:
    """One of each format and colour mode, then others, repeated if there are too few.

    The check must never blame a contender for its own failure, so it is first tried on known crops.
    """
    one_of_each = {(picture.format, picture.mode): picture for picture in pictures}.values()
    varied = dict.fromkeys([*one_of_each, *pictures[:PROBES]])
    probes = list(itertools.islice(itertools.cycle(varied), PROBES))
    run.progress("trying the pixel check")
    if sum(not _crop_is_found(probe, seed) for seed, probe in enumerate(probes)) <= 1:
        return probes
    run.note(
        "Pixels are checked on generated photos: these pictures have too few features to find a crop in."
    )
    return choose(candidates(run, None, PROBES, scratch), PROBES, run.progress)[0]


def _crop_is_found(probe: Picture, seed: int) -> bool:
    picture = reference.decode(str(probe.file.path))
    crop = reference.Crop(random_crop(*picture.size, random.Random(seed)), flipped=False)
    image = reference.training_image(picture, _TRIAL_SIZE, crop)
    found = reference.training_image(picture, _TRIAL_SIZE, find_crop(picture, image))
    return reference.pixel_error(image, found) <= reference.ROUNDING_ERROR
