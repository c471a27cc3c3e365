"""Joins a batch's pixels and its other columns, in the order and form that `fields` asks for."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from headrace._loading.batches.rows import for_columns, reordered
from headrace._loading.errors import SampleError
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.paths.names import IMAGES
from headrace._loading.pixels.decoding import Decoded
from headrace._loading.samples.fields import Fields


@dataclass(frozen=True, slots=True)
class LoadedFiles:
    """A batch before its bad samples are dealt with."""

    fetched: Fetched
    decoded: Decoded
    fields: Fields

    def __len__(self) -> int:
        return len(self.fetched.draws)

    def errors(self) -> dict[int, SampleError]:
        causes = self.decoded.causes | self.fetched.causes
        return {slot: self.fetched.error(slot, cause) for slot, cause in causes.items()}

    def batch(self, slots: list[int] | None) -> Any:
        if self.decoded.forms:
            raise self._mismatch(self.decoded.forms)
        values, pixels = (
            self.fetched.values,
            {self.fields.medium.field: self.decoded.images, **self.decoded.fields},
        )
        if slots is not None:
            values, pixels = reordered(values, slots), for_columns(pixels, partial(_rearranged, slots))
        return self.fields.arranged({**values, **pixels})

    def _mismatch(self, forms: dict[int, str]) -> ValueError:
        first = next(iter(forms))
        other = next(slot for slot in forms if forms[slot] != forms[first])
        one, two = (f"{self.fetched.key(slot)} is {forms[slot]}" for slot in (first, other))
        return ValueError(
            f"the {self.fields.medium.field}s of a batch must have one size, but {one} and {two}; "
            "add a transform such as Resize((224, 224)) or CenterCrop(224), or use batch_size=1"
            + (" or ragged=True" if self.fields.medium == IMAGES else "")
        )


def _rearranged(slots: list[int], images: Any) -> Any:
    """`images[slots]` in place, for slots that ascend and may then repeat."""
    if images is None:
        return None
    now_at: dict[int, int] = {}
    for place, slot in enumerate(slots):
        if (source := now_at.get(slot, slot)) != place:
            images[place] = images[source]
        now_at[slot] = place
    return images[: len(slots)]
