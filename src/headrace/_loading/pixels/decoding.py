"""From the images' files to a batch of pixels: on native workers alone, or through a Python function too."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.locations import Location
from headrace._loading.order import Draws
from headrace._loading.pixels.engine import Engine
from headrace._loading.random_keys import step_keys
from headrace._loading.runtime.threads import Threads, interrupted
from headrace._loading.transforms.chain import Chain


@dataclass(frozen=True)
class Decoded:
    """A slot is a sample's place in its batch."""

    images: NDArray[Any] | None = None
    """By slot. A bad slot holds nothing of meaning. From a GPU decoder it is a tensor."""
    causes: dict[int, str] = field(default_factory=dict)
    """What is wrong with each bad slot."""
    forms: dict[int, str] = field(default_factory=dict)
    """The size of each good slot's image, only if they do not all agree."""


class Pending(NamedTuple):
    """A batch that is being decoded."""

    wait: Callable[[], Decoded]
    cancel: Callable[[], None]


class Decoder(Protocol):
    def start(self, fetched: Fetched) -> Pending: ...


class NoDecoder:
    """For batches without images."""

    def start(self, fetched: Fetched) -> Pending:
        return Pending(Decoded, lambda: None)


@dataclass(frozen=True)
class NativeDecoder:
    """Hands whole batches to an engine that has one output."""

    engine: Engine
    seed: int
    epoch: int

    def start(self, fetched: Fetched) -> Pending:
        return self.submit(fetched.draws, fetched.files)

    def submit(self, draws: Draws, files: list[Location]) -> Pending:
        batch = self.engine.pool.submit(draws.index, draws.key, files, self.seed, self.epoch)
        return Pending(partial(self._collect, batch), batch.cancel)

    def _collect(self, batch: _native.Batch) -> Decoded:
        result = self.engine.pool.collect(batch)
        if result is None:
            raise interrupted()
        [(images, sizes)], causes = result
        return Decoded(images, causes, sizes)


@dataclass(frozen=True)
class FunctionDecoder:
    """Each image is a native batch of its own, since sizes need only agree after the function."""

    native: NativeDecoder
    rest: Chain
    threads: Threads

    def start(self, fetched: Fetched) -> Pending:
        keys = step_keys(fetched.draws.key, self.native.seed, self.native.epoch)
        tasks = [self.threads.start(partial(self._load, fetched, slot, key)) for slot, key in enumerate(keys)]

        def cancel() -> None:
            for task in tasks:
                self.threads.cancel(task)

        return Pending(lambda: _stacked([self.threads.result(task) for task in tasks]), cancel)

    def _load(self, fetched: Fetched, slot: int, key: int) -> NDArray[Any] | str:
        decoded = self.native.submit(fetched.draws[[slot]], [fetched.files[slot]]).wait()
        if decoded.images is None or decoded.causes:
            return decoded.causes[0]
        image = decoded.images[0].copy()
        del decoded  # Its buffer can serve the next image.
        try:
            # A function may write its next result over this one.
            return np.array(self.rest(image, key))
        except Exception as error:
            error.add_note(f"while transforming {fetched.key(slot)}")
            raise


def _stacked(results: list[NDArray[Any] | str]) -> Decoded:
    causes = {slot: result for slot, result in enumerate(results) if isinstance(result, str)}
    good = {slot: result for slot, result in enumerate(results) if not isinstance(result, str)}
    if not good:
        return Decoded(None, causes)
    if len({(image.dtype, image.shape) for image in good.values()}) > 1:
        return Decoded(None, causes, {slot: f"{image.dtype} {image.shape}" for slot, image in good.items()})
    filler = next(iter(good.values()))
    return Decoded(np.stack([good.get(slot, filler) for slot in range(len(results))]), causes)
