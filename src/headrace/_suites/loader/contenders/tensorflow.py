"""tf.data: decodes only the crop, with the accurate IDCT and antialiasing, on a pool of fixed size."""

import math
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from headrace._suites.loader.feed import Batch, Feed, LoaderConfig
from headrace._suites.loader.recipes import CROP_AREA, CROP_ASPECT, CROP_ATTEMPTS, OFFSET, SCALE, shorter_side

_PREFETCH_BATCHES = 2


class TensorFlowFeed(Feed):
    channels_last = True

    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(config)
        files, labels = config.dataset.listing()
        samples = tf.data.Dataset.from_tensor_slices((files, labels))
        if config.train:
            samples = samples.shuffle(len(files), seed=config.seed)
        seeds = tf.data.Dataset.random(config.seed + 1, rerandomize_each_iteration=True).batch(2)
        options = tf.data.Options()
        options.autotune.enabled = False  # Its tuning thread delays the end of a short epoch by seconds.
        options.deterministic = not config.train
        options.threading.private_threadpool_size = config.workers
        options.threading.max_intra_op_parallelism = 1
        self._batches = (
            tf.data.Dataset.zip(samples, seeds)
            .map(self._load, num_parallel_calls=config.workers)
            .batch(config.batch_size)
            .prefetch(_PREFETCH_BATCHES)
            .with_options(options)
        )

    def epoch(self, number: int) -> Iterator[Batch]:
        for images, labels in self._batches:
            yield images, labels.numpy()

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def _load(self, sample: Any, seed: Any) -> Batch:
        file, label = sample
        size = self.config.size
        picture = _Picture(tf.io.read_file(file), self.config.dataset.all_jpeg)
        image = _random_crop(picture, size, seed) if self.config.train else _centre_crop(picture, size)
        # Broadcasting over whole rows is vectorised; over three channels it is not.
        rows = tf.reshape(image, [size, size * 3]) * tf.constant(SCALE * size) + tf.constant(OFFSET * size)
        return tf.reshape(rows, [size, size, 3]), label


class _Picture:
    """An encoded image, of which a JPEG is decoded only in part. All pairs are height, then width."""

    def __init__(self, encoded: Any, jpeg: bool) -> None:
        self._encoded = encoded
        self._whole = None if jpeg else tf.io.decode_image(encoded, channels=3, expand_animations=False)
        shape = tf.io.extract_jpeg_shape(encoded) if jpeg else tf.shape(self._whole)
        self.sides = tf.cast(shape[:2], tf.float32)

    def decode(self, corner: Any, sides: Any) -> Any:
        box = tf.cast(tf.concat([corner, sides], 0), tf.int32)
        if self._whole is not None:
            return tf.image.crop_to_bounding_box(self._whole, *tf.unstack(box))
        return tf.io.decode_and_crop_jpeg(self._encoded, box, channels=3, dct_method="INTEGER_ACCURATE")


def _random_crop(picture: _Picture, size: int, seed: Any) -> Any:
    # All of RandomResizedCrop's attempts at once. sample_distorted_bounding_box draws smaller boxes.
    area, aspect, rest = tf.unstack(tf.random.stateless_uniform([3, CROP_ATTEMPTS, 1], seed))
    side = tf.sqrt(tf.reduce_prod(picture.sides) * (CROP_AREA[0] + (CROP_AREA[1] - CROP_AREA[0]) * area))
    stretch = math.log(CROP_ASPECT[1])
    attempts = side * tf.exp((aspect - 0.5) * [-stretch, stretch])
    largest = tf.minimum(picture.sides, picture.sides[::-1] * CROP_ASPECT[1])
    candidates = tf.maximum(tf.round(tf.concat([attempts, [largest]], 0)), 1)
    sides = candidates[tf.argmax(tf.reduce_all(candidates <= picture.sides, axis=1))]
    spare = picture.sides - sides
    crop = picture.decode(tf.minimum(tf.floor(rest[:2, 0] * (spare + 1)), spare), sides)
    crop = tf.cond(rest[2, 0] < 0.5, lambda: tf.reverse(crop, [1]), lambda: crop)
    # Antialiasing changes nothing in an enlargement, and its kernel is much the slower.
    return tf.cond(
        tf.reduce_max(sides) > size,
        lambda: tf.image.resize(crop, [size, size], antialias=True),
        lambda: tf.image.resize(crop, [size, size]),
    )


def _centre_crop(picture: _Picture, size: int) -> Any:
    # Decodes and resizes only what the crop keeps, and the margin that the filter reads around it.
    resized = tf.floor(picture.sides * shorter_side(size) / tf.reduce_min(picture.sides))
    offset, scale = tf.round((resized - size) / 2), resized / picture.sides
    start = tf.maximum(tf.floor((offset - 1) / scale) - 1, 0)
    end = tf.minimum(tf.math.ceil((offset + size + 1) / scale) + 1, picture.sides)
    return tf.raw_ops.ScaleAndTranslate(  # The operation behind tf.image.resize(antialias=True).
        images=picture.decode(start, end - start)[tf.newaxis],
        size=[size, size],
        scale=scale,
        translation=start * scale - offset,
        kernel_type="triangle",
    )


FEED = TensorFlowFeed
