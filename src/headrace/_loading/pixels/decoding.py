"""From the images' files to a batch of pixels, on the native workers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

from headrace._loading import _native
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.locations import Location
from headrace._loading.order import Draws
from headrace._loading.pixels.engine import Engine
from headrace._loading.runtime.threads import interrupted
from headrace._loading.samples.targets import Target


@dataclass(frozen=True)
class Decoded:
    """A slot is a sample's place in its batch."""

    images: Any = None
    """An array by slot, a GPU's tensor, `BySample` or `ByView`. A bad slot holds nothing of meaning."""
    causes: dict[int, str] = field(default_factory=dict)
    """What is wrong with each bad slot."""
    forms: dict[int, str] = field(default_factory=dict)
    """The size of each good slot's image, only if they do not all agree."""
    fields: dict[str | Target, Any] = field(default_factory=dict)
    """Those that come from the images' geometry."""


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
