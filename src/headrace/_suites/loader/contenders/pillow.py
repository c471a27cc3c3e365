"""A plain loop over Pillow, with no workers: the baseline that needs no framework."""

import random
from collections.abc import Iterator

import numpy as np
from PIL import Image

from headrace._suites.loader.feed import Batch, Feed, LoaderConfig
from headrace._suites.loader.recipes import OFFSET, SCALE, centre_crop, random_crop

_SCALE = np.array(SCALE, np.float32).reshape(3, 1, 1)
_OFFSET = np.array(OFFSET, np.float32).reshape(3, 1, 1)


class PillowFeed(Feed):
    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(config)
        self._files, labels = config.dataset.listing()
        self._labels = np.array(labels)
        self._rng = random.Random(config.seed)
        self._batch = np.empty((config.batch_size, 3, config.size, config.size), np.float32)

    def epoch(self, number: int) -> Iterator[Batch]:
        order = list(range(len(self._files)))
        if self.config.train:
            self._rng.shuffle(order)
        for start in range(0, len(order), self.config.batch_size):
            chosen = order[start : start + self.config.batch_size]
            for sample, slot in zip(chosen, self._batch, strict=False):
                # Normalised in place, while the image is still in the processor's cache.
                slot[:] = np.asarray(self._load(self._files[sample])).transpose(2, 0, 1)
                slot *= _SCALE
                slot += _OFFSET
            yield self._batch[: len(chosen)], self._labels[chosen]

    def _load(self, file: str) -> Image.Image:
        size = (self.config.size, self.config.size)
        with Image.open(file) as opened:
            image = opened if opened.mode == "RGB" else opened.convert("RGB")
            if self.config.train:
                crop = image.crop(random_crop(*image.size, self._rng)).resize(size, Image.Resampling.BILINEAR)
                return crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self._rng.random() < 0.5 else crop
            # Resizes only the part that the centre crop keeps.
            (width, height), box = centre_crop(*image.size, self.config.size)
            region = (
                box.left * image.width / width,
                box.top * image.height / height,
                box.right * image.width / width,
                box.bottom * image.height / height,
            )
            return image.resize(size, Image.Resampling.BILINEAR, region)


FEED = PillowFeed
