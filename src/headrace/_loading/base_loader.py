"""What all loaders share: epochs, orders, ranks, resuming, `on_error`, `output` and `device`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Generic, Self

from headrace import _machine
from headrace._arguments import whole_number
from headrace._loading import _native
from headrace._loading.batches.epoch import Batch, Epoch, Loaded, Step
from headrace._loading.batches.lightning import EpochSampler
from headrace._loading.batches.outputs import Output, converted, converter
from headrace._loading.batches.passes import Pass
from headrace._loading.batches.transfer import steps_on_device
from headrace._loading.errors import BadSamples, SampleError
from headrace._loading.order import BufferedShards, Order, Permutation, Share
from headrace._loading.order.data import Data
from headrace._loading.order.progress import Progress
from headrace._loading.order.ranks import RankFinder, Ranks, refuse_dataloader_worker
from headrace._loading.order.state import MAX_EPOCH, Position, read_state, save_state
from headrace._loading.pixels.gpu.device import open_device
from headrace._loading.runtime import Runtime
from headrace._loading.runtime.stats import LoaderStats, Tally

MAX_KEY = 2**64 - 1

_MAX_WORKERS = 1024


class BaseLoader(ABC, Generic[Batch]):
    """A subclass lists its data after this `__init__`, hands it to `_attach`, and loads shares of it."""

    _data: Data

    batch_sampler = None
    """Trainers expect it of whatever has a `sampler`."""

    def __init__(
        self,
        *,
        batch_size: int,
        shuffle: bool,
        shuffle_buffer: int,
        seed: int,
        workers: int | None,
        drop_last: bool,
        on_error: str,
        rank: int | None,
        world_size: int | None,
        repeat_samples: bool | None,
        output: Output,
        device: object = "cpu",
    ) -> None:
        if workers is None:
            workers = min(_machine.usable_cores(), _MAX_WORKERS)
        self._bad_samples = BadSamples(on_error)
        self._batch_size = whole_number("batch_size", batch_size, 1)
        self._seed = whole_number("seed", seed, 0, MAX_KEY)
        self._workers = whole_number("workers", workers, 1, _MAX_WORKERS)
        self._shuffle_buffer = whole_number("shuffle_buffer", shuffle_buffer, 1)
        self._shuffle, self._drop_last = bool(shuffle), bool(drop_last)
        self._find_ranks = RankFinder(
            rank, world_size, bool(shuffle if repeat_samples is None else repeat_samples)
        )
        self._process = os.getpid()
        self._gpu = open_device(device, output)
        self._convert = converter(output)
        self._runtime = Runtime()
        self._tally = Tally(self._workers, _native.isa())
        self._progress = Progress()

    @abstractmethod
    def _load(self, share: Share, epoch: int) -> Generator[Loaded[Batch], None, None]:
        """The share in batches of `_batch_size`, and a shorter last one. Closing it ends its work."""

    def _attach(self, data: Data) -> None:
        self._data = data
        self._count_batches()

    @property
    def errors(self) -> list[SampleError]:
        """What `on_error="skip"` has left out so far, each file or member once."""
        return self._bad_samples.listed()

    @property
    def sampler(self) -> EpochSampler:
        """Has `set_epoch`, for trainers such as Lightning's that tell the epoch to a loader's sampler."""
        return EpochSampler(self.set_epoch, self._progress)

    def __len__(self) -> int:
        """This rank's batches per epoch. An upper bound if samples are skipped and not made up for."""
        if (batches := self._count_batches()) is None:
            raise TypeError("remote shards have no len() until they are counted; pass manifest=")
        return batches

    def __bool__(self) -> bool:
        return self._count_batches() != 0

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass that epoch. Without it, passes count from 0."""
        self._progress.set_epoch(whole_number("epoch", epoch, 0, MAX_EPOCH))

    def state_dict(self) -> dict[str, Any]:
        """The point after the last batch that was handed out, as a few values that JSON can hold."""
        return save_state(self._progress.position, self._settings())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from there. Raises ValueError for a state of other data or settings."""
        settings, count = self._settings(), self._data.count
        first_rank = replace(self._ranks(), rank=0)  # No rank has more batches.
        batches = None if count is None else first_rank.batches(count, self._batch_size, self._drop_last)
        position = read_state(state, settings, batches)
        self._progress.restore(position, is_epochs_end=batches is not None and position.batch >= batches)

    def stats(self) -> LoaderStats:
        """Where the time went. `help` on the result explains each figure."""
        return self._tally.read(self._counters())

    def close(self) -> None:
        """Ends the threads. Batches that you hold stay valid."""
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Batch]:
        self._runtime.check_open()
        refuse_dataloader_worker(self._process)
        ranks = self._ranks()
        return Pass(self._progress, partial(self._steps, ranks), alone=ranks.world_size == 1)

    def _steps(self, ranks: Ranks, start: Position) -> Generator[Step[Batch], None, None]:
        epoch = Epoch(
            number=start.epoch,
            order=self._order(),
            count=self._data.count,
            batch_size=self._batch_size,
            drop_last=self._drop_last,
            shuffle=self._shuffle,
            seed=self._seed,
            ranks=ranks,
            load=partial(self._load, epoch=start.epoch),
            bad_samples=self._bad_samples,
            tally=self._tally,
        )
        steps = epoch.steps(start)
        if self._gpu:
            steps = steps_on_device(steps, self._gpu, self._runtime.threads("upload", 1))
        with closing(steps):
            for step in steps:
                if self._convert and step.batch is not None:
                    step = replace(step, batch=converted(step.batch, self._convert))
                yield step
                del step  # Or its buffer could not be used again while the next batch loads.

    def _counters(self) -> Mapping[str, int]:
        """The workers' side of `stats`."""
        return self._runtime.counters()

    def _ranks(self) -> Ranks:
        ranks = self._find_ranks()
        if ranks.world_size > 1:
            self._data.settle_count()
        return ranks

    def _count_batches(self) -> int | None:
        ranks = self._ranks()
        if (count := self._data.count) is None:
            return None
        # An error on some ranks alone would leave the others waiting for them.
        if self._drop_last and -(-count // ranks.world_size) < self._batch_size:
            holder = "the source" if ranks.world_size == 1 else "this rank"
            raise ValueError(
                f"drop_last=True leaves no batch: batch_size is {self._batch_size}, "
                f"and {holder} has only {ranks.share(count)} samples"
            )
        return ranks.batches(count, self._batch_size, self._drop_last)

    def _order(self) -> Order:
        seed, shards = self._seed if self._shuffle else None, self._data.shards
        if shards is None:
            return Permutation(self._data.count or 0, seed)
        return BufferedShards(shards.sizes, seed, self._shuffle_buffer)

    def _settings(self) -> dict[str, Any]:
        """What decides the samples of each batch. The rank is left out, so one rank can save for all."""
        ranks, buffered = self._ranks(), self._shuffle and self._data.shards is not None
        return {
            "seed": self._seed,
            "shuffle": self._shuffle,
            "shuffle_buffer": self._shuffle_buffer if buffered else None,
            "batch_size": self._batch_size,
            "drop_last": self._drop_last,
            "world_size": ranks.world_size,
            "repeat_samples": ranks.repeats,
            **self._data.identity,
        }
