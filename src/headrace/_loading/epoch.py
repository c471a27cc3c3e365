"""One pass over a rank's share: keeping batches in flight, and what becomes of bad samples."""

import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.decoding import Decoded, Decoder, Pending
from headrace._loading.errors import BadSamples
from headrace._loading.order import Share, first_spare
from headrace._loading.outputs import Converter
from headrace._loading.progress import Position
from headrace._loading.ranks import Ranks
from headrace._loading.reading import Reader, Records
from headrace._loading.sources.catalog import Catalog
from headrace._loading.stats import Tally

Batch = tuple[Any, ...]


@dataclass(frozen=True, kw_only=True)
class Epoch:
    catalog: Catalog
    fields: tuple[str, ...]
    batch_size: int
    seed: int
    ranks: Ranks
    position: Position
    read: Reader
    decoder: Decoder
    depth: int
    """How many batches load while the consumer has one."""
    convert: Converter
    bad_samples: BadSamples
    tally: Tally

    def batches(self, share: Share) -> Iterator[Batch]:
        """Those of `share` from the position on, which moves along."""
        # A rank's share of good data can be all bad, and so can what is left of a resumed epoch.
        must_deliver = self.position.batch == 0 and self.ranks.world_size == 1
        rest = share.part(self.position.batch * self.batch_size, len(share.samples))
        with self.tally.epoch(), closing(self._load(rest)) as loaded:
            for _ in range(0, len(rest.samples), self.batch_size):
                batch = self._settle(*self._wait(loaded))
                self.position.batch += 1
                if batch is not None:
                    must_deliver = False
                    yield batch
                    del batch  # Or its buffer could not be used again while the next batch loads.
        self.position.ended = True
        if must_deliver:
            raise self.bad_samples.nothing_loaded()

    def _wait(self, loaded: Iterator[tuple[Records, Decoded]]) -> tuple[Records, Decoded]:
        started = time.perf_counter()
        try:
            return next(loaded)
        finally:
            self.tally.consumer_wait_seconds += time.perf_counter() - started

    def _load(self, share: Share) -> Generator[tuple[Records, Decoded], None, None]:
        """Ask it for no more batches than `share` has."""
        in_flight: deque[tuple[Records, Pending]] = deque()

        def top_up(count: int) -> None:
            for records in islice(unread, count):
                self.tally.member_bytes += records.member_bytes
                in_flight.append((records, self.decoder.start(records.samples, records.files)))

        def take_oldest() -> tuple[Records, Decoded]:
            records, decoded = in_flight[0][0], in_flight[0][1].wait()
            in_flight.popleft()
            top_up(self.depth - len(in_flight))
            return records, decoded

        with closing(self.read(share)) as unread:
            try:
                while True:
                    top_up(max(self.depth, 1) - len(in_flight))
                    yield take_oldest()
            finally:
                for _, pending in in_flight:
                    pending.cancel()

    def _settle(self, records: Records, decoded: Decoded) -> Batch | None:
        """The batch with its bad samples left out or made up for. None if nothing is left of it."""
        size = len(records.samples)
        good = self._good_slots(records, decoded)
        self.tally.skipped += size - len(good)
        if not self.ranks.repeats:
            return self._assemble(records, decoded.images, good) if good else None

        first_repeat = self.ranks.own(len(self.catalog)) - self.position.batch * self.batch_size
        self.tally.repeats += size - sum(slot < first_repeat for slot in good)
        if not good:
            records, decoded, good = self._spares(records.samples)
        return self._assemble(records, decoded.images, list(islice(cycle(good), size)))

    def _good_slots(self, records: Records, decoded: Decoded) -> list[int]:
        causes = decoded.causes | records.causes
        for slot in sorted(causes):
            self.bad_samples.report(self.catalog.error(records.samples[slot], causes[slot]))
        if decoded.forms:
            raise self._mismatch({records.samples[slot]: form for slot, form in decoded.forms.items()})
        return [slot for slot in range(len(records.samples)) if slot not in causes]

    def _spares(self, lost: list[int]) -> tuple[Records, Decoded, list[int]]:
        """Stand-ins for a batch that was lost whole. They are neighbours, so one stream can give them."""
        count = len(self.catalog)
        first = first_spare(lost[0], count, self.seed, self.position.epoch)
        for start in range(first, first + count, len(lost)):
            with closing(self._load(Share(np.arange(start, start + len(lost)) % count))) as loaded:
                records, decoded = self._wait(loaded)
            if good := self._good_slots(records, decoded):
                return records, decoded, good
        raise self.bad_samples.nothing_loaded()

    def _assemble(self, records: Records, images: NDArray[Any] | None, slots: list[int]) -> Batch:
        self.tally.samples += len(slots)
        samples, values = records.samples, dict[str, Any](records.members)
        if slots != list(range(len(samples))):
            samples = [samples[slot] for slot in slots]
            values = {field: [column[slot] for slot in slots] for field, column in values.items()}
            images = None if images is None else _rearranged(images, slots)
        if images is not None:
            values["image"] = self.convert(images)
        if "label" in self.fields:
            values["label"] = self.convert(self.catalog.labels[samples])
        if "key" in self.fields:
            values["key"] = [self.catalog.key(sample) for sample in samples]
        return tuple(values[field] for field in self.fields)

    def _mismatch(self, forms: dict[int, str]) -> ValueError:
        first = next(iter(forms))
        other = next(sample for sample in forms if forms[sample] != forms[first])
        one, two = (f"{self.catalog.key(sample)} is {forms[sample]}" for sample in (first, other))
        return ValueError(
            f"the images of a batch must have one size, but {one} and {two}; "
            "add a transform such as Resize((224, 224)) or CenterCrop(224), or use batch_size=1"
        )


def _rearranged(images: NDArray[Any], slots: list[int]) -> NDArray[Any]:
    """`images[slots]` in place, for slots that ascend and may then repeat."""
    now_at: dict[int, int] = {}
    for place, slot in enumerate(slots):
        if (source := now_at.get(slot, slot)) != place:
            images[place] = images[source]
        now_at[slot] = place
    return images[: len(slots)]
