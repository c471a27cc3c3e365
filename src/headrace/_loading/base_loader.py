"""What all loaders share: epochs, orders, ranks, resuming, `on_error`, `output` and `device`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Generic, Self

from headrace import _machine
from headrace._arguments import whole_number
from headrace._loading import _native
from headrace._loading.batches.epoch import Epoch, Loaded
from headrace._loading.batches.handing_over import handover
from headrace._loading.batches.lightning import EpochSampler
from headrace._loading.batches.outputs import Output, converted, converter
from headrace._loading.batches.passes import Pass
from headrace._loading.batches.stand_ins import StandIns
from headrace._loading.batches.steps import Batch, Step
from headrace._loading.batches.transfer import steps_on_device
from headrace._loading.bfloat16 import refuse_opaque
from headrace._loading.errors import BadSamples, SampleError
from headrace._loading.order import Numbers, Share
from headrace._loading.order.data import Data
from headrace._loading.order.handover import Handover, remaining
from headrace._loading.order.mixing import FILES
from headrace._loading.order.ordering import OrderArguments, Ordering
from headrace._loading.order.progress import Progress
from headrace._loading.order.ranks import RankFinder, Ranks, refuse_dataloader_worker
from headrace._loading.order.state import MAX_EPOCH, Position, Saved, read_state, save_state
from headrace._loading.pixels.gpu.device import open_device
from headrace._loading.runtime import Runtime
from headrace._loading.runtime.stats import LoaderStats, Tally

MAX_KEY = 2**64 - 1

_MAX_WORKERS = 1024


class BaseLoader(ABC, Generic[Batch]):
    """A subclass lists its data after this `__init__`, hands it to `_attach`, and loads shares of it."""

    _data: Data
    _budget = FILES

    batch_sampler = None
    """Trainers expect it of whatever has a `sampler`."""

    def __init__(
        self,
        *,
        batch_size: int,
        shuffle: bool,
        shuffle_buffer: int | None,
        seed: int,
        workers: int | None,
        drop_last: bool,
        on_error: str,
        rank: int | None,
        world_size: int | None,
        repeat_samples: bool | None,
        output: Output,
        device: object = "cpu",
        weights: object = None,
        sampler: Iterable[int] | None = None,
    ) -> None:
        if workers is None:
            workers = min(_machine.usable_cores(), _MAX_WORKERS)
        self._bad_samples = BadSamples(on_error)
        self._batch_size = whole_number("batch_size", batch_size, 1)
        self._seed = whole_number("seed", seed, 0, MAX_KEY)
        self._workers = whole_number("workers", workers, 1, _MAX_WORKERS)
        self._arguments = OrderArguments.checked(self._seed, shuffle, shuffle_buffer, weights, sampler)
        self._drop_last = bool(drop_last)
        if repeat_samples is None:
            # An evaluation is to see each sample once. Under `drop_last`, a rank cannot split a batch to make
            # up for one that it has lost, and the others would wait for it.
            may_fall_short = self._drop_last and (sampler is not None or self._bad_samples.skip)
            repeat_samples = self._arguments.shuffle or may_fall_short
        self._find_ranks = RankFinder(rank, world_size, bool(repeat_samples))
        self._process = os.getpid()
        self._gpu = open_device(device, output)
        self._convert = converter(output)
        self._runtime = Runtime()
        self._tally = Tally(self._workers, _native.isa())
        self._progress = Progress(order_varies=self._arguments.shuffle or sampler is not None)

    @abstractmethod
    def _load(self, share: Share, epoch: int) -> Generator[Loaded[Batch], None, None]:
        """The share in batches of `_batch_size`, and a shorter last one. Closing it ends its work."""

    def _bucket_finder(self) -> Callable[[Share], Numbers] | None:
        """If batches are to be of like samples, what finds the bucket of each sample in a share."""
        return None

    def _finish_on_gpu(self, batch: Any) -> Any:
        """Does what was left undone until the batch's arrays are there."""
        return batch

    def _attach(self, data: Data) -> None:
        self._data = data
        self._ordering = Ordering(data, self._arguments, self._budget, self._batch_size)
        if buckets_of := self._bucket_finder():
            self._ordering.batch_by_bucket(buckets_of, self._drop_last)
        self._count_batches()
        if data.shards and data.shards.classes is not None:
            self._ordering.mixing(self._ranks().world_size)  # It may refuse.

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
            if self._ordering.sampled:
                raise TypeError("the loader has no len(), since its sampler has none")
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
        """Makes the next pass go on from there. Raises ValueError for a state of other data or settings.

        After an epoch's last batch, the next pass starts the next epoch. `set_epoch` with the state's own
        epoch keeps the point. If a state's source is refused as sorted, pass the state's `shuffle_buffer`.
        Nothing is decoded twice, except with `on_error="skip"` on several ranks without repeats, which must
        find again what they skipped.
        """
        saved, ranks = read_state(state, self._settings()), self._ranks()
        position = saved.position
        if position.earlier or saved.ranks.world_size > 1:
            self._data.settle_count()
        batches = self._batches_of(position, saved.ranks, saved.batch_size)
        if batches is not None and not self._ordering.sampled:
            whole_number("the state's batch", position.batch, 0, batches + 1)
        if saved.ranks.world_size != ranks.world_size and position.is_within_epoch:
            position = self._taken_over(saved)
            batches = self._batches_of(position, ranks, self._batch_size)
        self._progress.restore(position, is_epochs_end=batches is not None and position.batch >= batches)

    def stats(self) -> LoaderStats:
        """Where the time went. `help` on the result explains each figure."""
        return self._tally.read(self._counters())

    def close(self) -> None:
        """Ends the threads. Batches that you hold stay valid.

        A `with` block or dropping the loader does the same. Like Ctrl-C, it works even while a read hangs.
        """
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Batch]:
        self._runtime.check_open()
        refuse_dataloader_worker(self._process)
        ranks, sampled = self._ranks(), self._ordering.sampled
        if sampled and sampled.chosen_epoch is not None and not self._progress.is_named:
            self.set_epoch(sampled.chosen_epoch)
        return Pass(self._progress, partial(self._steps, ranks), alone=ranks.world_size == 1)

    def _steps(self, ranks: Ranks, start: Position) -> Generator[Step[Batch], None, None]:
        if start.mixing is None:
            start = replace(start, mixing=self._ordering.mixing(ranks.world_size))
        steps = self._epoch(start, ranks, self._batch_size).steps(start)
        if self._gpu:
            steps = steps_on_device(steps, self._gpu, self._runtime.threads("upload", 1), self._finish_on_gpu)
        with closing(steps):
            for step in steps:
                if self._convert and step.batch is not None:
                    step = replace(step, batch=converted(step.batch, self._convert))
                refuse_opaque(step.batch)
                yield step
                del step  # Or its buffer could not be used again while the next batch loads.

    def _epoch(self, start: Position, ranks: Ranks, batch_size: int) -> Epoch[Batch]:
        order, sampled = self._ordering.order(start.mixing), self._ordering.sampled
        samples, alone, own_ranks, planned = self._data.count, ranks.world_size == 1, ranks, None

        def load(share: Share) -> Generator[Loaded[Batch], None, None]:
            return self._load(self._ordering.readable(share), start.epoch)

        def load_from(first: int) -> Generator[Loaded[Batch], None, None]:
            if sampled:
                return sampled.load(start.epoch, first, batch_size, load, may_be_empty=not alone)
            return load(order.share(start.epoch, own_ranks, first, start.earlier))

        if sampled:  # Its indices are this rank's share already.
            count, ranks = None if alone else sampled.length, Ranks(0, 1, ranks.repeats)
        elif bucketed := self._ordering.bucketed:
            count, planned = None, bucketed.batches(ranks, start.epoch, start.earlier)
            # Later samples are of other shapes, so only copies can fill a batch up.
            ranks = replace(ranks, repeats=ranks.repeats or (self._drop_last and self._bad_samples.skip))
        else:
            count = samples and remaining(samples, start.earlier)
            if count and start.earlier and self._drop_last and count < batch_size * ranks.world_size:
                count = count if ranks.repeats else 0  # Or only some of the ranks would get a batch.
        return Epoch(
            count=count,
            ranks=ranks,
            alone=alone,
            batch_size=batch_size,
            drop_last=self._drop_last,
            shuffle=self._arguments.shuffle,
            load_from=load_from,
            stand_ins=StandIns(order, samples or 0, batch_size, self._seed, start.epoch, load),
            bad_samples=self._bad_samples,
            tally=self._tally,
            planned_batches=planned,
        )

    def _batches_of(self, position: Position, ranks: Ranks, batch_size: int) -> int | None:
        """The most that any of the ranks has."""
        return self._epoch(position, replace(ranks, rank=0), batch_size).batches

    def _taken_over(self, saved: Saved) -> Position:
        """Where this loader's ranks start on what the saved ones have left."""
        position, ranks = saved.position, saved.ranks

        def epoch_of(rank: int) -> Epoch[Batch]:
            return self._epoch(position, replace(ranks, rank=rank), saved.batch_size)

        if not self._ordering.bucketed:
            done = handover(position, epoch_of)
        elif epoch_of(0).moves_samples:
            raise ValueError(
                "under AspectBuckets with skipping and no repeats, an epoch must end on the "
                f"{ranks.world_size} ranks that began it; or start it again with set_epoch()"
            )
        else:
            done = Handover(ranks.world_size, (position.batch, int(ranks.repeats)))
        return replace(position.at(0), earlier=(*position.earlier, done))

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
        if sampled := self._ordering.sampled:
            length = sampled.length
            return length and Ranks(0, 1, False).batches(length, self._batch_size, self._drop_last)
        if bucketed := self._ordering.bucketed:
            if not (batches := bucketed.batches(ranks)) and self._drop_last:
                raise ValueError(
                    f"drop_last=True leaves no batch: too few buckets have {self._batch_size} samples"
                )
            return batches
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

    def _settings(self) -> dict[str, Any]:
        """What decides the samples of each batch. The rank is left out, so one rank can save for all."""
        ranks = self._ranks()
        return {
            **self._ordering.settings,
            "batch_size": self._batch_size,
            "drop_last": self._drop_last,
            "world_size": ranks.world_size,
            "repeat_samples": ranks.repeats,
            **self._data.identity,
        }
