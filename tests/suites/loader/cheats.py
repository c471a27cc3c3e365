"""A benchmark for test_checks.py: the Pillow contender, spoilt in one way at a time."""

import itertools
import random
from pathlib import Path

import numpy as np
from PIL import Image

import headrace as hr
from headrace._suites.loader import Dataset, LoaderConfig, race
from headrace._suites.loader.contenders.pillow import PillowFeed
from headrace._suites.loader.data.staging import stage


class DropsTheLastBatch(PillowFeed):
    def epoch(self, number):
        return (batch for batch in super().epoch(number) if len(batch[1]) == self.config.batch_size)


class TiresAfterAnEpoch(PillowFeed):
    def epoch(self, number):
        return itertools.islice(super().epoch(number), 1 if number else None)


class ServesOneClass(PillowFeed):
    def epoch(self, number):
        return ((images, labels * 0) for images, labels in super().epoch(number))


class RepeatsItsCrops(PillowFeed):
    def _load(self, file):
        order, self._rng = self._rng, random.Random(file)
        image, self._rng = super()._load(file), order
        return image


class NeverShuffles(PillowFeed):
    def epoch(self, number):
        self._rng.shuffle = lambda order: None
        return super().epoch(number)


class MixesUpLabels(PillowFeed):
    def epoch(self, number):
        return ((images, np.roll(labels, 1)) for images, labels in super().epoch(number))


class SwapsRedAndBlue(PillowFeed):
    def _load(self, file):
        return np.asarray(super()._load(file))[..., ::-1]


class BlanksGreyPictures(PillowFeed):
    recipe = "eval"

    def _load(self, file):
        return np.asarray(super()._load(file)) * (Image.open(file).mode != "L")


class AddsNoise(PillowFeed):
    def _load(self, file):
        image = np.asarray(super()._load(file))
        return image + np.random.default_rng(0).normal(0, 20, image.shape)


class DeliversHalfPrecision(PillowFeed):
    def epoch(self, number):
        return ((images.astype(np.float16), labels) for images, labels in super().epoch(number))


class DropsThreeBits(PillowFeed):
    def _load(self, file):
        return np.asarray(super()._load(file)) & 0xF8


class LeavesOutThePolicy(PillowFeed):
    recipe = "autoaugment"


class InventsAPolicy(PillowFeed):
    recipe = "autoaugment"

    def _load(self, file):
        return super()._load(file).rotate(90 * self.config.autoaugment)


FEEDS = {feed.__name__: feed for feed in PillowFeed.__subclasses__()}


@hr.benchmark
def cheats(state: hr.State, data: Path, cheat: str = hr.knob(choices=FEEDS)):
    dataset, probes = map(Dataset.from_json, state.prepared)
    recipe = getattr(FEEDS[cheat], "recipe", "train")
    race(state, FEEDS[cheat], LoaderConfig(dataset, recipe, size=64, batch_size=8, workers=1), probes)


@cheats.prepare
def _stage(run):
    return [dataset.to_json() for dataset in stage(run, run.cases[0]["data"], 20, {})]
