"""NVIDIA DALI on the CPU: decodes only the crop, then resizes, then flips and normalises in one operator."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from nvidia.dali import fn, math, pipeline_def, types

from headrace._suites.loader.feed import Batch, Feed, LoaderConfig
from headrace._suites.loader.recipes import CROP_AREA, CROP_ASPECT, CROP_ATTEMPTS, MEAN, STD, shorter_side


class DaliFeed(Feed):
    other_policy = "its ImageNet policy has other pairs of operations than torchvision's"
    # With no GPU stage, the static executor is faster than the dynamic one, which is the default.
    executor: ClassVar[Mapping[str, Any]] = {"device_id": None, "exec_dynamic": False}
    decoder: ClassVar[Mapping[str, Any]] = {"device": "cpu"}
    """The operators after the decoder run where its output is."""

    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(config)
        files, labels = config.dataset.listing()
        self._samples = len(files)
        define = pipeline_def(
            batch_size=config.batch_size,
            num_threads=config.workers,
            seed=config.seed,
            enable_conditionals=config.autoaugment,
            **self.executor,
        )
        self._pipeline = define(_graph)(config, files, labels, self.decoder)
        self._pipeline.build()

    def epoch(self, number: int) -> Iterator[Batch]:
        for left in range(self._samples, 0, -self.config.batch_size):
            # Views, not copies. The last batch is cut to drop its padding, as LastBatchPolicy.PARTIAL does.
            images, labels = (output.as_tensor() for output in self._pipeline.run())
            yield self._view(images)[:left], np.asarray(labels)[:left].ravel()

    def _view(self, images: Any) -> Any:
        return np.asarray(images)

    def close(self) -> None:
        del self._pipeline


def _graph(
    config: LoaderConfig, files: list[str], labels: list[int], decoder: Mapping[str, Any]
) -> tuple[Any, Any]:
    encoded, label = fn.readers.file(
        files=files, labels=labels, shuffle_after_epoch=config.train, pad_last_batch=True
    )
    image = (_random_crop if config.train else _centre_crop)(encoded, config.size, decoder)
    if config.autoaugment:
        from nvidia.dali.auto_aug.auto_augment import auto_augment

        nearest = types.DALIInterpType.INTERP_NN
        image = auto_augment(image, "image_net", shape=[config.size] * 2, fill_value=0, interp_type=nearest)
    image = fn.crop_mirror_normalize(
        image,
        mirror=fn.random.coin_flip() if config.train else 0,
        mean=[255 * mean for mean in MEAN],
        std=[255 * std for std in STD],
        output_layout="CHW",
    )
    return image, label


def _random_crop(encoded: Any, size: int, decoder: Mapping[str, Any]) -> Any:
    crop = fn.decoders.image_random_crop(
        encoded,
        random_area=CROP_AREA,
        random_aspect_ratio=CROP_ASPECT,
        num_attempts=CROP_ATTEMPTS,
        adjust_orientation=False,
        **decoder,
    )
    return fn.resize(crop, size=[size, size])


def _centre_crop(encoded: Any, size: int, decoder: Mapping[str, Any]) -> Any:
    # `resize_shorter` and a crop round otherwise than torchvision, and shift the picture by up to a pixel.
    # So the region is worked out here, and only it and the filter's margin are decoded and resized.
    sides = fn.peek_image_shape(encoded, adjust_orientation=False, dtype=types.FLOAT)[:2]
    resized = math.floor(sides * shorter_side(size) / fn.reductions.min(sides))
    spare = resized - size
    offset = math.floor(spare / 2) + math.floor((spare + 1) / 4) - math.floor(spare / 4)  # Halves to even.
    step = sides / resized
    start = math.max(math.floor((offset - 1) * step) - 1, 0)
    end = math.min(math.ceil((offset + size + 1) * step) + 1, sides)
    region = fn.decoders.image_slice(
        encoded,
        start=fn.cast(start, dtype=types.INT32),
        end=fn.cast(end, dtype=types.INT32),
        axes=[0, 1],
        adjust_orientation=False,
        **decoder,
    )
    first = offset * step - start
    return fn.resize(region, size=[size, size], roi_start=first, roi_end=first + size * step)


FEED = DaliFeed
