"""From the videos' files to a batch of clips. Each is one thread's task, and mostly without the GIL."""

import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.pixels.buffers import Buffers
from headrace._loading.pixels.decoding import Decoded, Pending
from headrace._loading.random_keys import keys, step_keys
from headrace._loading.runtime.fork_gate import FORK_GATE
from headrace._loading.runtime.threads import Task, Threads, interrupted
from headrace._loading.transforms.chain import Program
from headrace._loading.video.batches import ClipBatch
from headrace._loading.video.placement import BadVideoError

if TYPE_CHECKING:
    from headrace._loading.video.clips import ClipReader


class _Form(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.dtype} {self.shape}"


@dataclass(frozen=True)
class ClipResources:
    """What lasts from epoch to epoch."""

    reader: "ClipReader"
    program: Program
    buffers: Buffers = field(default_factory=Buffers)
    _totals: dict[int, Counter[str]] = field(default_factory=dict)

    def count(self, counters: Counter[str]) -> None:
        """Each thread replaces its own total, so that reading them needs no lock."""
        thread = threading.get_ident()
        self._totals[thread] = self._totals.get(thread, Counter()) + counters

    def counters(self) -> Counter[str]:
        return sum(self._totals.copy().values(), Counter(index_bytes=self.reader.indexes.nbytes))


@dataclass(frozen=True)
class ClipDecoder:
    resources: ClipResources
    threads: Threads
    seed: int
    epoch: int

    def start(self, fetched: Fetched) -> Pending:
        job = _PendingClips(self, fetched)
        return Pending(job.wait, job.cancel)


class _PendingClips:
    """One batch of clips, each of which a thread is decoding."""

    def __init__(self, decoder: ClipDecoder, fetched: Fetched) -> None:
        self._resources, self._threads, self._fetched = decoder.resources, decoder.threads, fetched
        self._keys = step_keys(fetched.draws.key, decoder.seed, decoder.epoch)
        self._batch = ClipBatch(len(self._keys), self._resources.reader.shape.frames, self._resources.buffers)
        self._cancelled = False
        self._tasks: dict[int, Task[_Form | str]] = {}
        self._start(slot for slot in range(len(self._keys)) if slot not in fetched.causes)

    def wait(self) -> Decoded:
        results = {slot: self._threads.result(task) for slot, task in self._tasks.items()}
        causes = {slot: result for slot, result in results.items() if isinstance(result, str)}
        forms = {slot: result for slot, result in results.items() if isinstance(result, _Form)}
        clips, distinct = self._batch.take(), set(forms.values())
        if len(distinct) > 1:
            return Decoded(None, causes, {slot: str(form) for slot, form in forms.items()})
        if clips is not None and distinct and distinct != {_Form(clips.dtype, clips.shape[2:])}:
            self._start(forms)  # A clip of another size came first, and then turned out to be bad.
            again = self.wait()
            return Decoded(again.images, causes | again.causes, again.forms)
        return Decoded(clips, causes)

    def cancel(self) -> None:
        self._cancelled = True
        for task in self._tasks.values():
            self._threads.cancel(task)

    def _start(self, slots: Iterable[int]) -> None:
        self._tasks = {slot: self._threads.start(partial(FORK_GATE.call, self._load, slot)) for slot in slots}

    def _abandoned(self) -> bool:
        return self._cancelled or not self._threads.is_open

    def _load(self, slot: int) -> _Form | str:
        """The form of the clip's frames, or what is wrong with it."""
        place_key, *transform_keys = keys(np.arange(3), self._keys[slot], 0).tolist()
        counters: Counter[str] = Counter()
        forms: dict[_Form, None] = {}
        started = time.perf_counter_ns()
        frames = self._resources.reader.read(self._fetched.files[slot], place_key, self._abandoned, counters)
        try:
            with closing(frames):
                for places, pixels in frames:
                    decoded = time.perf_counter_ns()
                    frame = self._transformed(slot, pixels, *transform_keys)
                    forms[_Form(frame.dtype, frame.shape)] = None
                    self._batch.write(slot, places, frame)
                    counters["transform_ns"] += time.perf_counter_ns() - decoded
        except BadVideoError as error:
            if self._abandoned():
                raise interrupted() from None
            return str(error)
        finally:
            elsewhere = counters["read_ns"] + counters["transform_ns"]
            counters["decode_ns"] = time.perf_counter_ns() - started - elsewhere
            self._resources.count(counters)
        form, *others = forms
        return f"its frames change from {form} to {others[0]}, which a Resize would mend" if others else form

    def _transformed(self, slot: int, pixels: NDArray[np.uint8], key: int, later_key: int) -> NDArray[Any]:
        """The same keys give every frame of a clip the same random choices."""
        recipe, rest = self._resources.program
        try:
            frame = _native.apply_to_levels(recipe, pixels, key)
        except ValueError as error:
            raise BadVideoError(str(error)) from error
        try:
            return frame if rest is None else rest(frame, later_key)
        except Exception as error:
            error.add_note(f"while transforming {self._fetched.key(slot)}")
            raise
