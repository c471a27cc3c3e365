"""What the loaders of images and of videos share: each sample is a file, with a label and members."""

from abc import abstractmethod
from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from numpy.typing import NDArray

from headrace._loading.base_loader import BaseLoader
from headrace._loading.batches.epoch import Loaded
from headrace._loading.errors import SampleError
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.reading import Files
from headrace._loading.order import Share
from headrace._loading.paths.names import Medium
from headrace._loading.pixels.decoding import Decoded, Decoder, NoDecoder, Pending

Batch = tuple[Any, ...]

# Batches in flight: two, or more if they would give each worker fewer samples than this to go on with.
_SAMPLES_PER_WORKER = 8
_MIN_DEPTH, _MAX_DEPTH = 2, 64


class FileLoader(BaseLoader[Batch]):
    _data: Files
    _fields: tuple[str, ...]
    _medium: Medium

    @abstractmethod
    def _decoder(self, epoch: int) -> Decoder: ...

    @property
    def classes(self) -> list[str]:
        """The class folders' names. A label is an index into this list."""
        return list(self._data.classes)

    @property
    def _depth(self) -> int:
        """How many batches load while the consumer has one."""
        return min(max(-(-_SAMPLES_PER_WORKER * self._workers // self._batch_size), _MIN_DEPTH), _MAX_DEPTH)

    def _load(self, share: Share, epoch: int) -> Generator[Loaded[Batch], None, None]:
        decodes = self._medium.field in self._fields
        decoder, depth = (self._decoder(epoch), self._depth) if decodes else (NoDecoder(), 0)
        drops_short_batch = self._drop_last and not self._bad_samples.skip  # Else it may fill another.
        in_flight: deque[tuple[Fetched, Pending]] = deque()

        def top_up(count: int) -> None:
            for fetched in islice(unread, count):
                self._tally.member_bytes += fetched.member_bytes
                if drops_short_batch and len(fetched.draws) < self._batch_size:
                    in_flight.append((fetched, NoDecoder().start(fetched)))
                else:
                    in_flight.append((fetched, decoder.start(fetched)))

        def take_oldest() -> Loaded[Batch]:
            fetched, decoded = in_flight[0][0], in_flight[0][1].wait()
            in_flight.popleft()
            top_up(depth - len(in_flight))
            return _LoadedFiles(fetched, decoded, self._fields, self._medium)

        with closing(self._data.read(share, self._batch_size, decodes, self._runtime)) as unread:
            try:
                top_up(max(depth, 1))
                while in_flight:
                    yield take_oldest()
                    top_up(max(depth, 1) - len(in_flight))
            finally:
                for _, pending in in_flight:
                    pending.cancel()


@dataclass(frozen=True)
class _LoadedFiles:
    fetched: Fetched
    decoded: Decoded
    fields: tuple[str, ...]
    medium: Medium

    def __len__(self) -> int:
        return len(self.fetched.draws)

    def errors(self) -> dict[int, SampleError]:
        causes = self.decoded.causes | self.fetched.causes
        return {slot: self.fetched.error(slot, cause) for slot, cause in causes.items()}

    def batch(self, slots: list[int] | None) -> Batch:
        if self.decoded.forms:
            raise self._mismatch(self.decoded.forms)
        fetched, images = self.fetched, self.decoded.images
        values: dict[str, Any] = {**fetched.members, "label": fetched.labels}
        if slots is not None:
            values = {field: [column[slot] for slot in slots] for field, column in fetched.members.items()}
            values["label"] = fetched.labels[slots]
            images = None if images is None else _rearranged(images, slots)
        values[self.medium.field] = images
        if "key" in self.fields:
            values["key"] = [fetched.key(slot) for slot in slots or range(len(self))]
        return tuple(values[field] for field in self.fields)

    def _mismatch(self, forms: dict[int, str]) -> ValueError:
        first = next(iter(forms))
        other = next(slot for slot in forms if forms[slot] != forms[first])
        one, two = (f"{self.fetched.key(slot)} is {forms[slot]}" for slot in (first, other))
        return ValueError(
            f"the {self.medium.field}s of a batch must have one size, but {one} and {two}; "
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
