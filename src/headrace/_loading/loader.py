"""The Loader: epochs of batches from a catalog of samples."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, Self

from headrace import _machine
from headrace._arguments import real_numbers, whole_number
from headrace._loading import _native
from headrace._loading.decoding import Decoder, FunctionDecoder, NativeDecoder, NoDecoder
from headrace._loading.engine import Engine, usable_index_cache
from headrace._loading.epoch import Epoch
from headrace._loading.errors import BadSamples, SampleError
from headrace._loading.fields import checked_fields
from headrace._loading.order import BufferedShards, Order, Permutation
from headrace._loading.outputs import Output, converter
from headrace._loading.progress import Progress
from headrace._loading.ranks import RankFinder, Ranks
from headrace._loading.reading import Reader, read_in_place, read_streams
from headrace._loading.runtime import Runtime
from headrace._loading.sources import Source, list_samples
from headrace._loading.stats import LoaderStats, Tally
from headrace._loading.transforms.chain import Steps, build_program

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
        source: A folder (flat, or with a folder per class), a tar, an image file, a glob or brace pattern,
            or a list of them.
        transform: Steps from `headrace.transforms`, and functions from array to array. Images are uint8
            NHWC RGB, and float32 NCHW after `ToTensor`. A batch's images must come out the same size.
        batch_size: Samples per batch.
        shuffle: Whether each epoch has a random order of its own.
        seed: Decides order and augmentation.
        workers: Native threads. By default, one for each core that this process may use.
        drop_last: Whether to leave out a last batch that is not full.
        fields: What a batch holds, from "image", "label", "key", "encoded" (the image's file) and the
            extensions of members, such as "txt". Without "image" nothing is decoded.
        on_error: "raise" a `SampleError` for a bad sample, or "skip" it and list it in `errors`.
        exif_orientation: Whether to turn each image as its metadata says, before the transform.
        rank: Which share of the samples to load. By default, from torch.distributed if it is running.
        world_size: How many shares there are, with the same default.
        repeat_samples: Whether, with several ranks, samples are repeated so that each rank gets `len()`
            batches of the same sizes. Turn it off for evaluation, to see each sample once.
        shuffle_buffer: How many samples are held to shuffle compressed shards, which can only be streamed.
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
        exif_orientation: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        repeat_samples: bool = True,
        shuffle_buffer: int = 2000,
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
        self._bad_samples = BadSamples(on_error)
        self._fields = checked_fields(fields)
        self._batch_size = whole_number("batch_size", batch_size, 1)
        self._seed = whole_number("seed", seed, 0, _MAX_KEY)
        self._workers = whole_number("workers", workers, 1, _MAX_WORKERS)
        self._shuffle_buffer = whole_number("shuffle_buffer", shuffle_buffer, 1)
        self._shuffle, self._drop_last, self._upright = bool(shuffle), bool(drop_last), bool(exif_orientation)
        self._ranks = RankFinder(rank, world_size, repeat_samples)
        recipe, self._rest = build_program(transform)
        self._convert = converter(output)
        self._depth = min(
            max(-(-_SAMPLES_PER_WORKER * self._workers // self._batch_size), _MIN_DEPTH), _MAX_DEPTH
        )
        # Besides those in flight, a `for` loop holds one batch while it is handed the next.
        buffers = self._depth + 2 if self._rest is None else self._workers
        index_bytes = whole_number("index_memory", index_memory, 0, _MAX_KEY)
        index_folder = usable_index_cache(index_cache)
        self._runtime = Runtime(partial(Engine, recipe, self._workers, buffers, index_bytes, index_folder))
        self._tally = Tally(self._workers, _native.isa())
        self._progress = Progress()

        self._catalog = list_samples(source, self._fields, self._bad_samples.report)
        self._count_batches(self._ranks())

    @property
    def classes(self) -> list[str]:
        """The class folders' names. A label is an index into this list."""
        return list(self._catalog.classes)

    @property
    def errors(self) -> list[SampleError]:
        """What `on_error="skip"` has left out so far, each file or member once."""
        return self._bad_samples.listed()

    def __len__(self) -> int:
        """This rank's batches per epoch. An upper bound if samples are skipped and not made up for."""
        return self._count_batches(self._ranks())

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass that epoch. Without it, passes count from 0."""
        self._progress.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The point after the last batch that was handed out, as a few values that JSON can hold."""
        return self._progress.save(self._settings())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from there. Raises ValueError for a state of other data or settings."""
        self._progress.restore(state, self._settings(), len(self))

    def stats(self) -> LoaderStats:
        return self._tally.read(self._runtime.counters())

    def close(self) -> None:
        """Ends the threads. Batches that you hold stay valid."""
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        self._runtime.check_open()
        ranks, position = self._ranks(), self._progress.begin_pass()
        share = self._order().share(position.epoch, ranks)
        return Epoch(
            catalog=self._catalog,
            fields=self._fields,
            batch_size=self._batch_size,
            seed=self._seed,
            ranks=ranks,
            position=position,
            read=self._reader(),
            decoder=self._decoder(position.epoch),
            depth=self._depth if "image" in self._fields else 0,
            convert=self._convert,
            bad_samples=self._bad_samples,
            tally=self._tally,
        ).batches(share.part(0, self._count_batches(ranks) * self._batch_size))

    def _count_batches(self, ranks: Ranks) -> int:
        samples = ranks.share(len(self._catalog))
        full, rest = divmod(samples, self._batch_size)
        # An error on some ranks alone would leave the others waiting for them.
        largest_share = -(-len(self._catalog) // ranks.world_size)
        if self._drop_last and largest_share < self._batch_size:
            raise ValueError(
                f"drop_last=True leaves no batch: batch_size is {self._batch_size}, "
                f"and {'the source' if ranks.world_size == 1 else 'this rank'} has only {samples} samples"
            )
        return full + (rest > 0 and not self._drop_last)

    def _order(self) -> Order:
        seed, shards = self._seed if self._shuffle else None, self._catalog.shard_sizes
        if shards is None:
            return Permutation(len(self._catalog), seed)
        return BufferedShards(shards, seed, self._shuffle_buffer)

    def _reader(self) -> Reader:
        images = "image" in self._fields
        if self._catalog.shard_sizes is None or not (images or self._catalog.fields):
            return partial(read_in_place, self._catalog, size=self._batch_size, images=images)
        thread = self._runtime.threads("stream", 1)
        return partial(read_streams, self._catalog, size=self._batch_size, images=images, thread=thread)

    def _decoder(self, epoch: int) -> Decoder:
        if "image" not in self._fields:
            return NoDecoder()
        native = NativeDecoder(self._runtime.engine(), self._seed, epoch, self._upright)
        if self._rest is None:
            return native
        threads = self._runtime.threads("function", self._workers)
        return FunctionDecoder(native, self._rest, threads, self._catalog.key)

    def _settings(self) -> dict[str, Any]:
        """What decides the samples of each batch. The rank is left out, so one rank can save for all."""
        ranks, buffered = self._ranks(), self._shuffle and self._catalog.shard_sizes is not None
        return {
            "seed": self._seed,
            "shuffle": self._shuffle,
            "shuffle_buffer": self._shuffle_buffer if buffered else None,
            "batch_size": self._batch_size,
            "drop_last": self._drop_last,
            "world_size": ranks.world_size,
            "repeat_samples": ranks.repeats,
            "samples": len(self._catalog),
            "data": self._catalog.fingerprint,
        }
