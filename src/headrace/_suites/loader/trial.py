"""One trial of the race: time a contender's epochs, then check what it delivers."""

import time
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path

import headrace as hr
from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.feed import Feed, LoaderConfig, arrays_of
from headrace._suites.loader.storage import WARM, AppliedStorage, Storage

LATER_SECONDS = 2.0
QUICK_LATER_SECONDS = 0.5
_PROBE_BATCH = 8  # Makes the probes span a full batch and a short one.


def race(
    state: hr.State, contender: type[Feed], config: LoaderConfig, probes: Dataset, storage: Storage = WARM
) -> None:
    """Measure and check one contender. `probes` are a few of the samples, each with a label of its own."""
    if contender.shortcuts:
        state.caveat(different_work(contender.shortcuts))
    if contender.keeps_pixels:
        state.unranked("it keeps pixels, so its later epochs do not decode the images")
    if contender.channels_last:
        state.caveat("delivers NHWC, its framework's own layout")
    if contender.on_gpu:
        state.caveat("delivers to the GPU, whose memory and time are not in the memory and CPU figures")
    with storage.applied(config.folder.parent) as applied, closing(contender(config)) as feed:
        consumer = _Consumer(state, feed)
        time_epochs(state, consumer.epoch, applied, feed.watch)
    consumer.check()

    # Imported only now: NumPy and Pillow must not count in the start-up or memory of one that needs neither.
    from headrace._suites.loader.checks.masks import check_masks
    from headrace._suites.loader.checks.pixels import check_pixels

    probing = replace(config, dataset=probes, batch_size=_PROBE_BATCH)
    # Augmentation hides the crop, so the two are checked apart.
    check_augmentation = _AUGMENTATION_CHECKS.get(config.recipe)
    with closing(contender(replace(probing, recipe="train") if check_augmentation else probing)) as feed:
        (check_masks if config.has_masks else check_pixels)(state, feed)
    if check_augmentation:
        check_augmentation(state, contender, probing)


def different_work(how: str, *, checked: bool = True) -> hr.Note:
    """The caveat of a contender that does not do what the recipe says."""
    start = "does different work" if checked else "does different work, which is not checked"
    return hr.Note(f"{start}: {how}", kind="different_work", how=how)


def time_epochs(
    state: hr.State,
    epoch: Callable[[], Iterator[int]],
    storage: AppliedStorage,
    watch: Callable[[hr.State, bool], AbstractContextManager[None]] = lambda *_: nullcontext(),
) -> None:
    """Time the first epoch, which is also the warm-up, and the later ones. `epoch` gives batches' sizes."""
    first_batch, images = 0.0, 0

    def counted_epoch() -> Iterator[int]:
        nonlocal first_batch, images
        for size in epoch():
            first_batch = first_batch or state.since_spawn() - storage.seconds
            images += size
            yield size

    def later_epochs() -> Iterator[Iterator[int]]:
        """Until the time has passed, so that every start and queue tail is paid for."""
        end = time.monotonic() + (QUICK_LATER_SECONDS if state.quick else LATER_SECONDS)
        while time.monotonic() < end:
            storage.before_epoch()
            yield counted_epoch()

    storage.before_epoch()
    with watch(state, True):
        state.one_pass(counted_epoch(), name="first epoch", count=float, item="image")
    # The clock stops while the cache is emptied. Otherwise it runs on, so that no queue fills for free.
    passes = later_epochs() if storage.cold else [chain.from_iterable(later_epochs())]
    with watch(state, False):
        state.passes(passes, name="later epochs", count=float, item="image", headline=True)
    state.metric("first_batch", first_batch, "s")
    storage.check(state, images)


def _check_policy(state: hr.State, contender: type[Feed], config: LoaderConfig) -> None:
    from tempfile import TemporaryDirectory

    from headrace._suites.loader.checks.policy import SIZE, check_policy, write_strips

    if contender.other_policy:
        state.caveat(different_work(contender.other_policy, checked=False))
        return
    with TemporaryDirectory(dir=config.folder.parent) as folder:
        strips = write_strips(config.dataset, Path(folder))
        with closing(contender(replace(config, dataset=strips, size=SIZE))) as feed:
            check_policy(state, feed)


def _check_shares(state: hr.State, contender: type[Feed], config: LoaderConfig) -> None:
    from tempfile import TemporaryDirectory

    from headrace._suites.loader.checks.shares import SIZE, check_shares, write_boards

    with TemporaryDirectory(dir=config.folder.parent) as folder:
        boards = write_boards(Path(folder))
        with closing(contender(replace(config, dataset=boards, size=SIZE))) as feed:
            check_shares(state, feed)


_AUGMENTATION_CHECKS = {"autoaugment": _check_policy, "timm": _check_shares, "dino": _check_shares}


class _Consumer:
    """Takes batches as a training loop that costs nothing would, and remembers what came."""

    def __init__(self, state: hr.State, feed: Feed) -> None:
        self._state = state
        self._feed = feed
        self._labels: list[array[int]] = []
        self._shapes: set[tuple[int, tuple[tuple[int, ...], ...]]] = set()

    def epoch(self) -> Iterator[int]:
        """The sizes of the next epoch's batches, as they arrive."""
        seen = array("q")
        self._labels.append(seen)
        for images, labels in self._feed.epoch(len(self._labels) - 1):
            seen.extend(labels.tolist())
            self._shapes.add((len(labels), tuple(tuple(each.shape) for each in arrays_of(images))))
            yield len(labels)

    def check(self) -> None:
        config, check = self._feed.config, self._state.check
        expected = Counter(config.dataset.listing()[1])
        for number, labels in enumerate(self._labels, start=1):
            if len(labels) != expected.total():
                check(False, f"epoch {number} had {len(labels):,} samples, not {expected.total():,}")
                break
            if Counter(labels) != expected:
                check(False, f"epoch {number} had other labels than the data set")
                break
        full, rest = divmod(expected.total(), config.batch_size)
        counts = {config.batch_size if full else rest, rest or config.batch_size}
        for count, shapes in sorted(self._shapes):
            if count not in counts or list(shapes) != [(count, *shape) for shape in self._feed.shapes()]:
                check(False, f"a batch had {count} labels and images of shape {', '.join(map(str, shapes))}")
                break
