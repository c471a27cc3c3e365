"""SPDL: a pipeline of threads, in which one stage reads and the next has FFmpeg decode, crop and resize."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import spdl.io
from spdl.pipeline import PipelineBuilder

from headrace._suites.loader.feed import Batch, Feed, LoaderConfig
from headrace._suites.loader.recipes import OFFSET, SCALE, centre_crop, random_crop

_SCALE = np.array(SCALE, np.float32).reshape(3, 1, 1)
_OFFSET = np.array(OFFSET, np.float32).reshape(3, 1, 1)
_READERS_PER_WORKER = 2  # Enough to hide a few milliseconds for each file.
_RESIZE = "scale={}:{}:flags=bilinear+full_chroma_int"


class SpdlFeed(Feed):
    def __init__(self, config: LoaderConfig) -> None:
        super().__init__(config)
        self._files, labels = config.dataset.listing()
        self._labels = np.array(labels)
        self._rng = random.Random(config.seed)
        self._spare_buffers: list[Any] = []

    def epoch(self, number: int) -> Iterator[Batch]:
        config, order = self.config, list(range(len(self._files)))
        if config.train:
            self._rng.shuffle(order)
        readers = _READERS_PER_WORKER * config.workers
        arrival = "completion" if config.train else "input"
        # A task is a whole batch, as in SPDL's ImageNet example, which spares its event loop.
        pipeline = (
            PipelineBuilder()
            .add_source(
                order[start : start + config.batch_size] for start in range(0, len(order), config.batch_size)
            )
            .pipe(self._read, concurrency=readers, output_order=arrival)
            .pipe(self._decode, concurrency=config.workers, output_order=arrival)
            .add_sink(config.workers)
            .build(num_threads=readers + config.workers, max_failures=0)
        )
        with pipeline.auto_stop():
            for buffer, labels in pipeline:
                yield buffer[: len(labels)], labels
                self._spare_buffers.append(buffer)

    def _read(self, samples: list[int]) -> tuple[list[bytes], Any]:
        return [Path(self._files[sample]).read_bytes() for sample in samples], self._labels[samples]

    def _decode(self, batch: tuple[list[bytes], Any]) -> Batch:
        files, labels = batch
        try:
            buffer = self._spare_buffers.pop()
        except IndexError:
            buffer = np.empty((self.config.batch_size, 3, self.config.size, self.config.size), np.float32)
        for file, slot in zip(files, buffer, strict=False):
            packets = spdl.io.demux_image(file)
            frames = spdl.io.decode_packets(packets, filter_desc=self._filters(packets.width, packets.height))
            slot[:] = spdl.io.to_numpy(spdl.io.convert_frames(frames)).transpose(2, 0, 1)
            slot *= _SCALE
            slot += _OFFSET
        return buffer, labels

    def _filters(self, width: int, height: int) -> str:
        """One pass of swscale resizes and converts to RGB. A crop only moves pointers."""
        size = self.config.size
        if not self.config.train:
            resized, box = centre_crop(width, height, size)
            return f"{_RESIZE.format(*resized)},format=rgb24,crop={size}:{size}:{box.left}:{box.top}"
        box = random_crop(width, height, self._rng)
        crop = f"crop={box.right - box.left}:{box.bottom - box.top}:{box.left}:{box.top}:exact=1"
        flip = ",hflip" if self._rng.random() < 0.5 else ""
        return f"{crop},{_RESIZE.format(size, size)},format=rgb24{flip}"


FEED = SpdlFeed
