"""The Loader: epochs of batches from a catalog of samples."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from headrace import _machine
from headrace._arguments import real_numbers, whole_number
from headrace._loading import _native
from headrace._loading.engine import Engine, usable_index_cache
from headrace._loading.errors import SampleError
from headrace._loading.order import permutation
from headrace._loading.outputs import Output, converter
from headrace._loading.sources import Source, list_samples
from headrace._loading.stats import LoaderStats, Tally
from headrace._loading.transforms.chain import Steps, build_program

_FIELDS = ("image", "label", "key")
_MAX_WORKERS = 1024
_MAX_KEY = 2**64 - 1
_INDEX_SHARE_OF_MEMORY = 0.05

# Batches in flight: two, or more if they would give each worker fewer samples than this to go on with.
_SAMPLES_PER_WORKER = 8
_MIN_DEPTH, _MAX_DEPTH = 2, 64


class Loader:
    """Batches of images and labels, decoded and transformed by native threads.

    Each pass is a new epoch. Order and augmentation depend only on the seed, the epoch and the sample.
    A batch is a tuple of NumPy arrays, and stays valid for as long as it is referenced.

    Args:
        source: A folder (flat, or with a folder per class), a tar, an image file, or a list of them.
        transform: Steps from `headrace.transforms`. Images are uint8 NHWC RGB, and float32 NCHW after
            `ToTensor`. All images of a batch must come out the same size.
        batch_size: Samples per batch.
        shuffle: Whether each epoch has a random order of its own.
        seed: Decides order and augmentation.
        workers: Native threads. By default, one for each core that this process may use.
        drop_last: Whether to leave out a last batch that is not full.
        fields: What a batch holds, from "image", "label" and "key". Without "image" nothing is decoded.
        on_error: "raise" a `SampleError` for a bad sample, or "skip" it and list it in `errors`.
        index_memory: Most bytes for the seek index, which makes later epochs faster. By default, 5% of the
            machine's memory. With 0 nothing is remembered. It never changes a pixel.
        index_cache: A folder in which ranks and runs share the seek index. It may be deleted at any time.
        output: Whose arrays a batch holds: "numpy", "torch", "tensorflow" or "jax". Images are not copied.
    """

    def __init__(
        self,
        source: Source,
        transform: Steps = None,
        *,
        batch_size: int = 32,
        shuffle: bool = False,
        seed: int = 0,
        workers: int | None = None,
        drop_last: bool = False,
        fields: Sequence[str] = ("image", "label"),
        on_error: Literal["raise", "skip"] = "raise",
        index_memory: float | None = None,
        index_cache: str | os.PathLike[str] | None = None,
        output: Output = "numpy",
    ) -> None:
        if workers is None:
            workers = min(_machine.usable_cores(), _MAX_WORKERS)
        if index_memory is None:
            index_memory = _machine.usable_memory() * _INDEX_SHARE_OF_MEMORY
        if isinstance(index_memory, float):
            index_memory = int(real_numbers("index_memory", index_memory, 1)[0])
        if on_error not in ("raise", "skip"):
            raise ValueError(f'on_error must be "raise" or "skip", not {on_error!r}')
        if isinstance(fields, str) or not fields or not set(fields).issubset(_FIELDS):
            raise ValueError(f"fields must be a tuple of one or more of {_FIELDS}, not {fields!r}")
        self._batch_size = whole_number("batch_size", batch_size, 1)
        self._seed = whole_number("seed", seed, 0, _MAX_KEY)
        self._workers = whole_number("workers", workers, 1, _MAX_WORKERS)
        self._index_memory = whole_number("index_memory", index_memory, 0, _MAX_KEY)
        self._shuffle, self._drop_last, self._fields, self._on_error = (
            shuffle,
            drop_last,
            tuple(fields),
            on_error,
        )
        self._recipe = build_program(transform).recipe
        self._convert = converter(output)
        self._index_cache = usable_index_cache(index_cache)
        self._depth = min(
            max(-(-_SAMPLES_PER_WORKER * self._workers // self._batch_size), _MIN_DEPTH), _MAX_DEPTH
        )

        self._tally = Tally(self._workers, _native.isa())
        self._errors: dict[tuple[str, str | None], SampleError] = {}
        self._epoch = 0
        self._engine: Engine | None = None
        self._starting = threading.Lock()
        self._closed = False

        self._catalog = list_samples(source, self._report)
        if len(self) == 0:
            raise ValueError(
                f"drop_last=True leaves no batch: batch_size is {batch_size}, "
                f"and the source has only {len(self._catalog)} samples"
            )

    @property
    def classes(self) -> list[str]:
        """The class folders' names. A label is an index into this list."""
        return list(self._catalog.classes)

    @property
    def errors(self) -> list[SampleError]:
        """What `on_error="skip"` has left out so far, each file or member once."""
        return list(self._errors.values())

    def __len__(self) -> int:
        """Batches per epoch. Under `on_error="skip"` it is an upper bound."""
        full, rest = divmod(len(self._catalog), self._batch_size)
        return full + (rest > 0 and not self._drop_last)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass that epoch. Without it, passes count from 0."""
        self._epoch = whole_number("epoch", epoch, 0, _MAX_KEY // 2)

    def stats(self) -> LoaderStats:
        return self._tally.read(self._engine.pool.counters() if self._engine else {})

    def close(self) -> None:
        """Ends the threads. Batches that you hold stay valid."""
        self._closed = True
        if self._engine:
            self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        if self._closed:
            raise ValueError("the loader is closed")
        epoch, self._epoch = self._epoch, self._epoch + 1
        count, size = len(self._catalog), self._batch_size
        order = permutation(count, self._seed, epoch) if self._shuffle else np.arange(count)
        plan = (order[start : start + size].tolist() for start in range(0, len(self) * size, size))
        if "image" not in self._fields:
            return (self._assemble(samples, None) for samples in plan)
        return self._load(plan, epoch)

    def _pool(self) -> _native.Pool:
        with self._starting:
            if self._closed:
                raise ValueError("the loader is closed")
            if self._engine is None or self._engine.is_inherited:
                # Besides those in flight, a `for` loop holds one batch while it is handed the next.
                self._engine = Engine(
                    self._recipe, self._workers, self._depth + 2, self._index_memory, self._index_cache
                )
            return self._engine.pool

    def _load(self, plan: Iterator[list[int]], epoch: int) -> Iterator[tuple[Any, ...]]:
        pool = self._pool()
        in_flight: deque[tuple[list[int], _native.Batch]] = deque()

        def top_up() -> None:
            for samples in islice(plan, self._depth - len(in_flight)):
                locations = [self._catalog.location(sample) for sample in samples]
                in_flight.append((samples, pool.submit(samples, locations, self._seed, epoch)))

        def take_oldest() -> tuple[Any, ...] | None:
            samples, batch = in_flight[0]
            started = time.perf_counter()
            result = pool.collect(batch)
            self._tally.consumer_wait_seconds += time.perf_counter() - started
            if result is None:
                raise ValueError("the loader was closed, or its process forked, during this epoch")
            in_flight.popleft()
            top_up()
            return self._deliver(samples, *result)

        delivered = False
        try:
            with self._tally.epoch():
                top_up()
                while in_flight:
                    if ready := take_oldest():
                        delivered = True
                        yield ready
                        del ready  # Or its buffer could not be used again while the next batch loads.
        finally:
            for _, batch in in_flight:
                batch.cancel()
        if not delivered:
            example = self.errors[-1]
            raise ValueError(f"no sample of this epoch could be loaded; {example.path}: {example.cause}")

    def _deliver(
        self,
        samples: list[int],
        images: NDArray[Any] | None,
        causes: dict[int, str],
        other_sizes: dict[int, tuple[int, int]],
    ) -> tuple[Any, ...] | None:
        """The batch without its bad samples, or None if it had no others."""
        for slot, cause in causes.items():
            self._report(self._catalog.error(samples[slot], cause))
        self._tally.skipped += len(causes)
        if images is None:
            return None
        good = [slot for slot in range(len(samples)) if slot not in causes]
        if other_sizes:
            usual = images.shape[1:3] if images.dtype == np.uint8 else images.shape[2:]
            raise self._size_mismatch({samples[slot]: other_sizes.get(slot, usual) for slot in good})
        for place, slot in enumerate(good):
            if place != slot:
                images[place] = images[slot]
        return self._assemble([samples[slot] for slot in good], images[: len(good)])

    def _assemble(self, samples: list[int], images: NDArray[Any] | None) -> tuple[Any, ...]:
        self._tally.samples += len(samples)
        values: dict[str, Any] = {"image": images, "label": self._catalog.labels[samples]}
        if "key" in self._fields:
            values["key"] = [self._catalog.key(sample) for sample in samples]
        return tuple(self._convert(v) if isinstance(v := values[f], np.ndarray) else v for f in self._fields)

    def _size_mismatch(self, sizes: dict[int, tuple[int, ...]]) -> ValueError:
        first = next(iter(sizes))
        other = next(sample for sample in sizes if sizes[sample] != sizes[first])
        one, two = (f"{self._catalog.key(s)} is {sizes[s][1]}x{sizes[s][0]}" for s in (first, other))
        return ValueError(
            f"the images of a batch must have one size, but {one} and {two}; "
            "add a transform such as Resize((224, 224)) or CenterCrop(224), or use batch_size=1"
        )

    def _report(self, error: SampleError) -> None:
        if self._on_error == "raise":
            raise error
        self._errors[error.path, error.member] = error
