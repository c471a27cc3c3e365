"""FFCV from a .beton in the page cache: its crop decoders, flip and normalisation, compiled by Numba."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from ffcv import transforms
from ffcv.fields import decoders
from ffcv.loader import Loader, OrderOption

from headrace._machine import usable_cores
from headrace._suites.loader.feed import Batch, Feed, LoaderConfig
from headrace._suites.loader.recipes import CROP_AREA, CROP_ASPECT, MEAN, STD, shorter_side


class FfcvFeed(Feed):
    channels_last = True
    shortcuts = "reads JPEGs re-encoded at quality 90 and 4:2:0, with the fast IDCT, and resizes by area"

    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(config)
        size = (config.size, config.size)
        geometry = (
            [
                decoders.RandomResizedCropRGBImageDecoder(size, CROP_AREA, CROP_ASPECT),
                transforms.RandomHorizontalFlip(),
            ]
            if config.train
            else [decoders.CenterCropRGBImageDecoder(size, config.size / shorter_side(config.size))]
        )
        normalise = transforms.NormalizeImage(255 * np.array(MEAN), 255 * np.array(STD), np.float32)
        self._loader = Loader(
            str(config.dataset.beton),
            batch_size=config.batch_size,
            num_workers=min(config.workers, usable_cores()),  # Numba refuses more threads than cores.
            os_cache=True,
            order=OrderOption.RANDOM if config.train else OrderOption.SEQUENTIAL,
            seed=config.seed,
            drop_last=False,
            pipelines={"image": [*geometry, normalise], "label": [decoders.IntDecoder()]},
        )
        self._error: BaseException | None = None
        self._usual_hook, threading.excepthook = threading.excepthook, self._end_epoch

    def epoch(self, number: int) -> Iterator[Batch]:
        left = int(self._loader.reader.num_samples)
        for images, labels in self._loader:
            yield images[:left], labels[:left, 0]  # The last batch keeps the full size.
            left -= self.config.batch_size
        if self._error:
            raise self._error

    def close(self) -> None:
        threading.excepthook = self._usual_hook

    def _end_epoch(self, failure: Any) -> None:
        """When the thread of an epoch dies, its consumer would wait for ever."""
        if not hasattr(failure.thread, "output_queue"):
            self._usual_hook(failure)
            return
        self._error = failure.exc_value
        failure.thread.output_queue.put(None)


FEED = FfcvFeed
