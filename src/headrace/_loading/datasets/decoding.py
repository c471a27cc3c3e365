"""From notes to pixels. Files with like notes go to the engine as one batch, and each is decoded once."""

import io
import os
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from headrace._loading import _native
from headrace._loading.datasets.errors import BadImageError
from headrace._loading.fetch.locations import Location
from headrace._loading.pixels.buffers import Buffers
from headrace._loading.pixels.engine import Engine, default_index_memory
from headrace._loading.pixels.fallback import decode
from headrace._loading.runtime.fork_gate import FORK_GATE
from headrace._loading.runtime.threads import interrupted
from headrace._loading.transforms.deferred.notes import Note
from headrace._loading.transforms.deferred.routes import AS_DECODED, Route

_SPARE_BATCHES, _SPARE_IMAGES = 4, 256
_KEPT_OUTPUTS = 8
_OWN_THREAD_INDEX_BYTES = 64 << 20  # Every worker process and thread that decodes by itself has its own.
_TELLING_BYTES = 256
_WAIT_MILLISECONDS = 50


@dataclass(eq=False)
class Source:
    """A file's path, or its bytes."""

    name: str | None
    """What the user called it."""
    path: str
    """Absolute, or empty."""
    content: bytes | None

    @property
    def location(self) -> Location:
        return (os.fsencode(self.path), None) if self.content is None else self.content

    @property
    def index(self) -> int:
        """Finds its seek index, which the engine uses only if it was made from the same bytes."""
        return hash(self.path or (self.content or b"")[-_TELLING_BYTES:])

    def error(self, cause: str) -> BadImageError:
        return BadImageError(self.name or f"an image of {len(self.content or b'')} bytes", cause)


class Wanted(NamedTuple):
    """One array: the images of these notes, stacked."""

    notes: Sequence[Note]
    size: object = None
    """For a stack, anything that is equal where its images' sizes are. A single image may have any size."""


@dataclass
class _Group:
    """Files with the same outputs."""

    outputs: tuple[tuple[Route, object], ...]
    sources: list[Source] = field(default_factory=list)
    keys: list[list[int]] = field(default_factory=list)
    places: list[list[tuple[int, int]]] = field(default_factory=list)
    """For each file and output, the array that it is wanted in, and its place there."""


def _grouped(wanted: Sequence[Wanted]) -> list[_Group]:
    uses: dict[Any, list[tuple[int, int, Note]]] = {}
    for number, each in enumerate(wanted):
        for place, note in enumerate(each.notes):
            uses.setdefault(note.file, []).append((number, place, note))
    groups: dict[object, _Group] = {}
    for source, its_uses in uses.items():
        outputs = tuple([(note.route, wanted[number].size) for number, _, note in its_uses])
        group = groups.get(outputs) or groups.setdefault(outputs, _Group(outputs))
        group.sources.append(source)
        group.keys.append([key for _, _, note in its_uses for key in note.keys])
        group.places.append([(number, place) for number, place, _ in its_uses])
    return list(groups.values())


def _call_outputs(routes: tuple[Route, ...], ragged: bool) -> _native.CallOutputs:
    spares = _SPARE_IMAGES if ragged else _SPARE_BATCHES
    recipes, call_steps = [each.recipe for each in routes], [each.call_steps for each in routes]
    return _native.CallOutputs(recipes, call_steps, ragged, spares, routes[0].key)


class Decoder:
    """Native threads that start with the first image. With none, the caller's thread does the work."""

    def __init__(self, threads: int, pixel_bytes: int = 0) -> None:
        self.threads, self.pixel_bytes = threads, pixel_bytes
        self.buffers = Buffers(_SPARE_BATCHES)
        self._engine: Engine | None = None
        self._outputs = lru_cache(_KEPT_OUTPUTS)(_call_outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Decoder, (self.threads, self.pixel_bytes)

    @property
    def pool(self) -> _native.Pool:
        if self._engine is None or self._engine.is_inherited:
            memory = default_index_memory() if self.threads else _OWN_THREAD_INDEX_BYTES
            self._engine = Engine(
                [AS_DECODED.recipe], False, self.threads, 0, memory, None, pixel_bytes=self.pixel_bytes
            )
            self._outputs.cache_clear()
        return self._engine.pool

    def submit(self, group: _Group) -> _native.Batch:
        pool, sources = self.pool, group.sources
        is_ragged = any(size is None for _, size in group.outputs)
        outputs = self._outputs(tuple(route for route, _ in group.outputs), is_ragged)
        indexes, keys = np.array([each.index for each in sources], np.int64), np.array(group.keys, np.uint64)
        batch = pool.submit_calls(outputs, indexes, keys, [each.location for each in sources], 0)
        if not self.threads:
            pool.load_here(batch, partial(FORK_GATE.call, partial(decode, upright=False)))
        return batch


class Decoding:
    """Arrays on their way through a decoder."""

    def __init__(self, decoder: Decoder, wanted: Sequence[Wanted]) -> None:
        self._decoder, self._wanted = decoder, wanted
        self._batches = [(group, decoder.submit(group)) for group in _grouped(wanted)]

    def is_done_within(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        for _, batch in self._batches:
            while not batch.wait_for(_WAIT_MILLISECONDS):
                if time.monotonic() > end:
                    return False
        return True

    def arrays(self) -> list[NDArray[Any]]:
        """Waits for them. Raises `BadImageError` for a bad file."""
        arrays: list[Any] = [None] * len(self._wanted)
        for group, batch in self._batches:
            for output, images in enumerate(self._collected(group, batch)):
                places = [each[output] for each in group.places]
                number = places[0][0]
                count = len(self._wanted[number].notes)
                if isinstance(images, np.ndarray) and places == [(number, place) for place in range(count)]:
                    arrays[number] = images
                    continue
                for (number, place), image in zip(places, images, strict=True):
                    self._place(arrays, number, place, image)
        return arrays

    def _place(self, arrays: list[Any], number: int, place: int, image: NDArray[Any]) -> None:
        notes, size = self._wanted[number]
        if size is None:
            arrays[number] = image[None]
            return
        if arrays[number] is None:
            arrays[number] = self._decoder.buffers.empty_like(image, (len(notes),))
        arrays[number][place] = image

    def _collected(self, group: _Group, batch: _native.Batch, may_mend: bool = True) -> list[Any]:
        """Each output's images by slot."""
        if (result := self._decoder.pool.collect(batch)) is None:
            raise interrupted()
        outputs, causes = result
        if causes and may_mend and ImageFile.LOAD_TRUNCATED_IMAGES:
            for slot in causes:
                group.sources[slot] = _filled_up(group.sources[slot])
            return self._collected(group, self._decoder.submit(group), may_mend=False)
        if causes:
            raise group.sources[min(causes)].error(causes[min(causes)])
        for _, sizes in outputs:
            if sizes:  # Their headers had agreed.
                odd = min(sizes, key=lambda slot: list(sizes.values()).count(sizes[slot]))
                raise group.sources[odd].error("its size changed while it was being loaded")
        return [images for images, _ in outputs]


def _filled_up(source: Source) -> Source:
    """What Pillow makes of a cut-off file, where the program has asked for that. Else the source itself."""
    try:
        with Image.open(Path(source.path) if source.content is None else io.BytesIO(source.content)) as image:
            image.convert("RGB").save(file := io.BytesIO(), "BMP")
    except (OSError, ValueError):
        return source
    return Source(source.name, "", file.getvalue())


class _Thread(threading.local):
    def __init__(self) -> None:
        self.decoder = Decoder(0)


_THREAD = _Thread()


def decode_now(notes: Sequence[Note]) -> NDArray[Any]:
    """The images of notes of one size, stacked. It uses no other thread."""
    return Decoding(_THREAD.decoder, [Wanted(notes, len(notes) > 1 or None)]).arrays()[0]
