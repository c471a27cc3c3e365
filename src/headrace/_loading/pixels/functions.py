"""Python steps, on what the native workers give.

Each thread takes a part of a batch. It has a few images decoded at a time, each in its own size, runs the
steps on them, and writes the results straight into the batch.
"""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.fetch.fetched import Fetched
from headrace._loading.pixels.buffers import Buffers
from headrace._loading.pixels.decoding import NativeDecoder
from headrace._loading.pixels.views import Collected, Column, Part, Started
from headrace._loading.random_keys import keys, step_keys
from headrace._loading.runtime.threads import Threads, interrupted
from headrace._loading.transforms.layout import Layout

IMAGES_AT_ONCE = 32
"""The most that one thread has decoded at a time."""
_BYTES_AT_ONCE = 16 << 20
_SPARE_BATCHES = 4  # As many as a loader holds, so that a new epoch needs no fresh pages.


class Functions:
    """What lasts from epoch to epoch: for each view, the steps left for Python."""

    def __init__(self, layout: Layout, workers: int, ragged: bool) -> None:
        self.rests, self.shared_rest, self.ragged = layout.rests, layout.shared_rest, ragged
        self.workers = workers
        self.buffers = [Buffers(_SPARE_BATCHES) for _ in self.rests]
        self._sample_bytes: int | None = None

    @property
    def images_at_once(self) -> int:
        """Many spread the cost of a call to the engine, but large ones must not fill the memory."""
        if self._sample_bytes is None:
            return 1
        return min(max(_BYTES_AT_ONCE // self._sample_bytes, 1), IMAGES_AT_ONCE)

    def note_size(self, sample_bytes: int) -> None:
        """A large sample is forgotten slowly, since more like it may come."""
        self._sample_bytes = max(sample_bytes, (self._sample_bytes or 0) * 15 // 16, 1)


class FunctionDecoder:
    """Its engine is ragged, since sizes need only agree after the functions."""

    def __init__(self, native: NativeDecoder, functions: Functions, threads: Threads) -> None:
        self.native, self.functions, self.threads = native, functions, threads

    def start(self, fetched: Fetched) -> Started:
        batch = _Batch(self, fetched)
        count = len(fetched.draws)
        size = max(min(-(-count // self.functions.workers), IMAGES_AT_ONCE), 1)
        tasks = [
            self.threads.start(partial(batch.load, first, min(first + size, count)))
            for first in range(0, count, size)
        ]

        def wait() -> Collected:
            for task in tasks:
                self.threads.result(task)
            return batch.take()

        def cancel() -> None:
            batch.is_cancelled = True
            for task in tasks:
                self.threads.cancel(task)

        return Started(wait, cancel)


class _Output:
    """One output's images. The first to arrive decides their dtype and shape."""

    def __init__(self, count: int, buffers: Buffers) -> None:
        self._count, self._buffers = count, buffers
        self._images: NDArray[Any] | None = None
        self._bytes: NDArray[np.uint8] | None = None
        self._starting = threading.Lock()
        self._forms: dict[int, tuple[np.dtype[Any], tuple[int, ...]]] = {}

    def place(self, slot: int) -> NDArray[np.uint8] | None:
        """The bytes of that slot, once it has any."""
        return None if (places := self._bytes) is None else places[slot]

    def write(self, slot: int, image: NDArray[Any]) -> None:
        """NumPy copies nothing if the image was made in its place."""
        with self._starting:
            if self._images is None:
                self._images = self._buffers.empty_like(image, (self._count,))
                if not image.dtype.hasobject and image.size:
                    self._bytes = self._images.ravel("K").view(np.uint8).reshape(self._count, -1)
            images = self._images
        form = self._forms[slot] = image.dtype, image.shape
        if form == (images.dtype, images.shape[1:]):
            images[slot] = image

    def take(self) -> tuple[NDArray[Any] | None, dict[int, str]]:
        """The images, or if they do not all agree, the form of each."""
        images, self._images, self._bytes = self._images, None, None
        if len(set(self._forms.values())) > 1:
            return None, {slot: f"{dtype} {shape}" for slot, (dtype, shape) in sorted(self._forms.items())}
        return images, {}


class _RaggedOutput:
    """One output's images, each in its own size."""

    def __init__(self, count: int) -> None:
        self._images: list[NDArray[Any] | None] = [None] * count

    def place(self, slot: int) -> None:
        """It has no memory of its own."""

    def write(self, slot: int, image: NDArray[Any]) -> None:
        self._images[slot] = np.array(image)  # A function may write its next result over this one.

    def take(self) -> tuple[list[NDArray[Any] | None], dict[int, str]]:
        images, self._images = self._images, []
        return images, {}


class _Batch:
    def __init__(self, decoder: FunctionDecoder, fetched: Fetched) -> None:
        self._native, self._functions, self._threads = decoder.native, decoder.functions, decoder.threads
        self._fetched = fetched
        self._outputs = [
            _RaggedOutput(len(fetched.draws))
            if self._functions.ragged
            else _Output(len(fetched.draws), buffers)
            for buffers in self._functions.buffers
        ]
        self._parts: list[Part] = []
        self._causes: dict[int, str] = {}
        self.is_cancelled = False
        # The first output's keys do not depend on whether there are others.
        first = step_keys(fetched.draws.key, self._native.seed, self._native.epoch)
        count = len(self._outputs) + bool(self._functions.shared_rest)  # Steps before `Views` take the last.
        others = (keys(np.array(first, np.uint64), output, 0) for output in range(1, count))
        self._keys: list[list[int]] = [first, *(each.tolist() for each in others)]

    def load(self, first: int, end: int) -> None:
        while first < end:
            count = min(self._functions.images_at_once, end - first)
            self._load_together(first, first + count)
            first += count

    def take(self) -> Collected:
        columns = [Column(*output.take()) for output in self._outputs]
        parts = sorted(self._parts, key=lambda part: part.slots.start)
        return Collected(columns, dict(sorted(self._causes.items())), parts)

    def _load_together(self, first: int, end: int) -> None:
        native, draws = self._native, self._fetched.draws
        pool, files = native.engine.pool, self._fetched.files[first:end]
        batch = pool.submit(draws.index[first:end], draws.key[first:end], files, native.seed, native.epoch)
        if (result := pool.collect(batch)) is None:
            raise interrupted()
        outputs, causes = result
        self._parts.append(Part(slice(first, end), batch))
        self._causes |= {first + place: cause for place, cause in causes.items()}
        largest = 0
        for place, images in enumerate(zip(*(images for images, _ in outputs), strict=True)):
            if self.is_cancelled or not self._threads.is_open:
                raise interrupted()
            if place not in causes:
                largest = max(largest, sum(image.nbytes for image in images))
                self._transform(first + place, images)
        if largest:
            self._functions.note_size(largest)

    def _transform(self, slot: int, images: Sequence[NDArray[Any]]) -> None:
        functions = self._functions
        try:
            if functions.shared_rest:
                images = [functions.shared_rest(images[0], self._keys[-1][slot], None)] * len(self._outputs)
            for image, rest, output, keys_of in zip(
                images, functions.rests, self._outputs, self._keys, strict=False
            ):
                output.write(slot, image if rest is None else rest(image, keys_of[slot], output.place(slot)))
        except Exception as error:
            error.add_note(f"while transforming {self._fetched.key(slot)}")
            raise
