"""Roughly how long a trial takes, on current x86-64 cores and, for `--data`, photos of ImageNet's size."""

import math

from headrace._machine import usable_cores
from headrace._suites.loader.contenders import ENTRANTS
from headrace._suites.loader.data import Synthetic
from headrace._suites.loader.recipes import Recipe
from headrace._suites.loader.trial import LATER_SECONDS, QUICK_LATER_SECONDS

_CHECK_SECONDS = 1.0
_SCALED_SHARE = 0.3  # Of an image's time at 224 pixels, the part that grows with the output.
_RECIPE_COST = {"train": 1.0, "eval": 1.2, "autoaugment": 1.3, "timm": 1.6, "dino": 7.0, "segmentation": 1.6}
_DATA_COST = {None: 1.0, "progressive": 2.5, "12mp": 25.0}


def trial_seconds(
    samples: int,
    image_size: int,
    recipe: Recipe,
    synthetic: Synthetic | None,
    simulated_latency_ms: float | None,
    library: str,
    workers: int,
    quick: bool,
) -> float:
    contender = ENTRANTS[library]
    cores = min(workers, usable_cores()) if contender.has_workers else 1
    work = _RECIPE_COST[recipe] * (1 - _SCALED_SHARE + _SCALED_SHARE * (image_size / 224) ** 2)
    waiting = (simulated_latency_ms or 0) / 1000
    epoch = samples * (work * _DATA_COST[synthetic] / contender.usual_rate + waiting) / cores
    later = QUICK_LATER_SECONDS if quick else LATER_SECONDS
    return contender.start_seconds + epoch * (1 + math.ceil(later / epoch)) + _CHECK_SECONDS
