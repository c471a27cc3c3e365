"""One trial of the race: time a contender's epochs, then check what it delivers."""

import time
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import headrace as hr
from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.feed import Feed, Job

LATER_SECONDS = 2.0
QUICK_LATER_SECONDS = 0.5
_PROBE_BATCH = 8  # Makes the probes span a full batch and a short one.


def race(state: hr.State, contender: type[Feed], job: Job, probes: Dataset) -> None:
    """Measure and check one contender. `probes` are a few of the samples, each with a label of its own."""
    if contender.shortcuts:
        state.caveat(f"does different work: {contender.shortcuts}")
    if contender.channels_last:
        state.caveat("delivers NHWC, its framework's own layout")
    if contender.on_gpu:
        state.caveat("delivers to the GPU, whose memory and time are not in the memory and CPU figures")
    with closing(contender(job)) as feed:
        consumer = _Consumer(state, feed)
        with feed.watch(state, first_epoch=True):
            state.one_pass(consumer.epoch(), name="first epoch", count=float, item="image")
        # The first epoch was the warm-up.
        later = consumer.epochs(QUICK_LATER_SECONDS if state.quick else LATER_SECONDS)
        with feed.watch(state, first_epoch=False):
            state.one_pass(later, name="later epochs", count=float, item="image", headline=True)
    state.metric("first_batch", consumer.first_batch, "s")
    consumer.check()

    # Imported only now: NumPy and Pillow must not count in the start-up or memory of one that needs neither.
    from headrace._suites.loader.checks.pixels import check_pixels

    probing = replace(job, dataset=probes, batch_size=_PROBE_BATCH)
    # The policy hides the crop, so the two are checked apart.
    with closing(contender(replace(probing, recipe="train") if job.autoaugment else probing)) as feed:
        check_pixels(state, feed)
    if job.autoaugment:
        _check_policy(state, contender, probing)


def _check_policy(state: hr.State, contender: type[Feed], job: Job) -> None:
    from tempfile import TemporaryDirectory

    from headrace._suites.loader.checks.policy import SIZE, check_policy, write_strips

    if contender.other_policy:
        state.caveat(f"does different work, which is not checked: {contender.other_policy}")
        return
    with TemporaryDirectory(dir=job.folder.parent) as folder:
        strips = write_strips(job.dataset, Path(folder))
        with closing(contender(replace(job, dataset=strips, size=SIZE))) as feed:
            check_policy(state, feed)


class _Consumer:
    """Takes batches as a training loop that costs nothing would, and remembers what came."""

    def __init__(self, state: hr.State, feed: Feed) -> None:
        self.first_batch = 0.0
        self._state = state
        self._feed = feed
        self._labels: list[array[int]] = []
        self._shapes: set[tuple[int, tuple[int, ...]]] = set()

    def epoch(self) -> Iterator[int]:
        """The sizes of the next epoch's batches, as they arrive."""
        seen = array("q")
        self._labels.append(seen)
        for images, labels in self._feed.epoch(len(self._labels) - 1):
            self.first_batch = self.first_batch or self._state.since_spawn()
            seen.extend(labels.tolist())
            self._shapes.add((len(labels), tuple(images.shape)))
            yield len(labels)

    def epochs(self, seconds: float) -> Iterator[int]:
        """Whole epochs until `seconds` have passed, so that every start and queue tail is paid for."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            yield from self.epoch()

    def check(self) -> None:
        job, check = self._feed.job, self._state.check
        expected = Counter(job.dataset.listing()[1])
        for number, labels in enumerate(self._labels, start=1):
            if len(labels) != expected.total():
                check(False, f"epoch {number} had {len(labels):,} samples, not {expected.total():,}")
                break
            if Counter(labels) != expected:
                check(False, f"epoch {number} had other labels than the data set")
                break
        image = (job.size, job.size, 3) if self._feed.channels_last else (3, job.size, job.size)
        full, rest = divmod(expected.total(), job.batch_size)
        counts = {job.batch_size if full else rest, rest or job.batch_size}
        for count, shape in sorted(self._shapes):
            if count not in counts or shape != (count, *image):
                check(False, f"a batch had {count} labels and images of shape {shape}")
                break
