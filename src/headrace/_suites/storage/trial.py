"""One trial: all the writes, then all the reads, then the checks."""

import itertools
import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np

import headrace as hr
from headrace._suites import files
from headrace._suites.storage.boxes import Region, shape_text
from headrace._suites.storage.config import Phase, StorageConfig
from headrace._suites.storage.content import Array, Seeded
from headrace._suites.storage.libraries import LIBRARIES
from headrace._suites.storage.operations import Finished, for_seconds, operate
from headrace._suites.storage.preparing import location_of
from headrace._suites.storage.probes import what_would_help
from headrace._suites.storage.session import Session
from headrace._suites.storage.store import Store
from headrace._suites.storage.verification import wrong_elements

_AUTO_SECONDS, _QUICK_SECONDS = 0.1, 0.03
_MOSTLY_COLD = 1.5
_PLACED_AHEAD = 10_000  # Placing a tiny box costs a tenth of reading it, so this many are placed untimed.


def race(state: hr.State, config: StorageConfig, kind: type[Store] | None = None) -> None:
    location = location_of(config, state.prepared)
    with closing(
        Session(config, location, kind or LIBRARIES[config.library].load(), state.progress)
    ) as session:
        trial = _Trial(state, session)
        size = session.stored_bytes()
        if config.cache == "warm" and not session.warm(size):
            state.caveat("the store is too large to stay in the page cache, so it was not warmed")
        before = session.store.counters()
        for phase in config.phases:
            trial.time(phase)
        counters = session.store.counters()
        size = size if "read" in config.phases else session.stored_bytes()
        state.metric("size_on_disk" if session.folder else "size_in_memory", size, "B")
        for name, total in counters.items():
            if change := total - before.get(name, 0):
                state.metric(name, change, column=False)
        if location.is_present_layout:
            state.metric("is_present_layout", 1, column=False)
        trial.verify()
        for name, gain in what_would_help(session, state.quick, state.progress):
            state.metric(name, gain, "×", column=False)


class _Trial:
    def __init__(self, state: hr.State, session: Session) -> None:
        self._state, self._session, self._config = state, session, session.config
        self._counts: dict[Phase, list[int]] = {"write": [], "read": []}
        self._samples: dict[tuple[Phase, str], Finished] = {}
        self._values = self._box_to_write() if "write" in self._config.phases else np.empty(0)

    def time(self, phase: Phase) -> None:
        state, config, before = self._state, self._config, files.io_counters()
        per_box = state.passes(
            self._repeats(phase),
            name=phase,
            item="box",
            nbytes=config.box_bytes,
            headline=phase == config.phases[-1],
        )
        moved = {name: total - before[name] for name, total in files.io_counters().items()}
        counts = self._counts[phase]
        asked = sum(counts) * config.box_bytes
        overall = asked / sum(seconds * count for seconds, count in zip(per_box, counts, strict=True))
        state.metric(f"{phase}_amplification", config.amplification(phase), "×")
        name = f"{phase}_vs_{'file_read' if self._session.folder else 'memory_copy'}"
        state.metric(
            name, 100 * overall / self._session.location.ceiling, "%", column=phase == config.phases[-1]
        )
        state.metric(f"{phase}_overall", overall, "B/s", column=False)
        state.metric(f"{phase}_boxes", sum(counts) / len(counts), column=False)
        for number, seconds in enumerate(per_box, 1):
            state.metric(f"{phase}_repeat_{number}", config.box_bytes / seconds, "B/s", column=False)
        if moved and self._session.folder:
            through_calls = moved["rchar" if phase == "read" else "wchar"]
            state.metric(f"{phase}_file_traffic", through_calls / asked, "×", column=False)
        if config.cache == "cold" and phase == "read":
            self._check_coldness(moved.get("read_bytes"), asked)

    def verify(self) -> None:
        session = self._session
        for (phase, _), (region, found) in self._samples.items():
            if phase == "write":
                found = session.store.read(region, "C").result()
            elif session.location.kind == "theirs" and not session.store.is_stored(region):
                self._state.caveat("some chunks that were read are not stored, and those read too fast")
            wrong = wrong_elements(region, found, session.original(region), self._writes(), self._values)
            corner = ",".join(str(part.start) for part in region)
            self._state.check(not wrong, f"{wrong:,} elements of the box at {corner} are wrong")

    def _repeats(self, phase: Phase) -> Iterator[Iterator[None]]:
        config, counts = self._config, self._counts[phase]
        for number in range(config.repeats(phase)):
            self._session.before_repeat()
            limit = config.count(phase) or self._most_boxes(phase)
            regions: Iterator[Region] = itertools.islice(self._regions(phase, number), limit)
            if config.count(phase) is None:
                regions = for_seconds(regions, _QUICK_SECONDS if self._state.quick else _AUTO_SECONDS)
            else:
                regions = itertools.chain(list(itertools.islice(regions, _PLACED_AHEAD)), regions)
            start = time.perf_counter()
            yield self._repeat(phase, regions)
            if config.alsologtostderr:
                seconds, size = time.perf_counter() - start, counts[-1] * config.box_bytes
                self._state.log(
                    f"{phase} {number + 1}/{config.repeats(phase)}: {size:,} bytes "
                    f"in {seconds * 1e3:,.0f} ms, {size / seconds / 1e6:,.1f} MB/s "
                    f"({counts[-1]:,} boxes of {shape_text(config.box)})"
                )

    def _repeat(self, phase: Phase, regions: Iterator[Region]) -> Iterator[None]:
        """Keeps the first box of all, and one from the second half of the last repeat, to be checked."""
        config, store, count = self._config, self._session.store, 0
        for finished in operate(
            store, phase, config.boxes, regions, config.buffer_order, self._values, config.in_flight
        ):
            count += 1
            if count & (count - 1) == 0:
                self._samples.setdefault((phase, "first"), finished)
                self._samples[phase, "late"] = finished
            del finished  # The next read can have its buffer while that is still in the processor's cache.
            yield
        self._counts[phase].append(count)

    def _regions(self, phase: Phase, number: int) -> Iterator[Region]:
        """A repeat that runs for a time goes on along the grid. Others start again, as in ts_benchmark."""
        skip = sum(self._counts[phase][:number]) if self._config.count(phase) is None else 0
        return self._config.boxes.regions(f"{phase} {number}", skip)

    def _most_boxes(self, phase: Phase) -> int | None:
        """A cold repeat that runs for a time stops before it has warmed the store by itself."""
        config = self._config
        if config.cache != "cold":
            return None
        share = 1 if config.strategy == "sequential" else 0.5  # Random boxes meet the same chunks sooner.
        return max(1, int(share * config.layout.nbytes / (config.box_bytes * config.amplification(phase))))

    def _writes(self) -> Iterator[Region]:
        for number, count in enumerate(self._counts["write"]):
            self._state.progress()
            yield from itertools.islice(self._regions("write", number), count)

    def _box_to_write(self) -> Array:
        """One buffer for every write: the array's kind of data, reversed so that a lost write shows."""
        config, corner = self._config, tuple(slice(0, side) for side in self._config.box)
        source = self._session.original if config.data else Seeded(config.shape, config.dtype)
        return np.array(np.flip(source(corner)), order=config.buffer_order)

    def _check_coldness(self, from_device: int | None, asked: int) -> None:
        config = self._config
        if from_device is not None:
            self._state.metric("read_device_traffic", from_device / asked, "×", column=False)
        if from_device == 0:
            self._state.caveat(
                "the kernel counted no reads from a device, so the store may not have been cold"
            )
        elif (
            config.count("read")
            and asked / config.repeat_reads * config.amplification("read")
            > _MOSTLY_COLD * config.layout.nbytes
        ):
            self._state.caveat("a repeat reads chunks several times, and only the first time is cold")
