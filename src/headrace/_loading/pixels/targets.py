"""Decodes batches that need more than one array from the engine: views, Python steps, lists and targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.fetch.fetched import Fetched
from headrace._loading.fetch.locations import Location
from headrace._loading.pixels.coordinates import Coordinates
from headrace._loading.pixels.decoding import Decoded, NativeDecoder, Pending
from headrace._loading.pixels.functions import FunctionDecoder
from headrace._loading.pixels.views import BySample, ByView, Column, Started, started
from headrace._loading.samples.fields import MATRIX, SIZE
from headrace._loading.samples.targets import Mask, Target
from headrace._loading.transforms.layout import Layout


@dataclass(frozen=True)
class TargetDecoder:
    """Masks are native batches of their own, which make the same draws as the images."""

    native: NativeDecoder
    functions: FunctionDecoder | None
    layout: Layout
    ragged: bool
    targets: Sequence[Target]
    computed: Sequence[str]
    """Those of "size" and "matrix" that are asked for, and are no column or member."""

    def start(self, fetched: Fetched) -> Pending:
        images = self.functions.start(fetched) if self.functions else self._submit(fetched, fetched.files)
        masks = {
            mask: self._submit(fetched, fetched.masks[mask.name], mask.fill)
            for mask in self.targets
            if isinstance(mask, Mask)
        }

        def cancel() -> None:
            for each in (images, *masks.values()):
                each.cancel()

        return Pending(lambda: self._finish(fetched, images, masks), cancel)

    def _submit(self, fetched: Fetched, files: Sequence[Location], mask_fill: int | None = None) -> Started:
        native, pool, draws = self.native, self.native.engine.pool, fetched.draws
        return started(pool, pool.submit(draws.index, draws.key, files, native.seed, native.epoch, mask_fill))

    def _finish(self, fetched: Fetched, decoding: Started, masks: dict[Mask, Started]) -> Decoded:
        coordinates = {t: Coordinates.of(t, fetched.values[t.name]) for t in self.targets if t not in masks}
        images, outputs = decoding.wait(), self.layout.outputs
        causes = images.causes
        fields: dict[str | Target, Any] = {}
        if SIZE in self.computed:
            fields[SIZE] = images.sizes()
        if MATRIX in self.computed:
            fields[MATRIX] = self._field([images.matrices(output) for output in outputs])
        for target, each in coordinates.items():
            causes = each.causes | causes
            fields[target] = self._field([each.moved(images.parts, output) for output in outputs])
        for mask, loading in masks.items():
            columns, causes = self._masks(fetched, mask, loading, images.sizes(), causes)
            fields[mask] = self._field([self._mask_arrays(columns[output], causes) for output in outputs])
        arrays = [BySample(column.arrays) if self.ragged else column.arrays for column in images.columns]
        forms = next((column.forms for column in images.columns if column.forms), {})
        return Decoded(self._field(arrays), causes, forms, fields)

    def _masks(
        self, fetched: Fetched, mask: Mask, loading: Started, sizes: NDArray[np.int64], bad: dict[int, str]
    ) -> tuple[list[Column], dict[int, str]]:
        """The masks by output, and the causes of all slots that are known to be bad by then."""
        masks = loading.wait()
        causes = {slot: f"its mask {mask.name}: {cause}" for slot, cause in masks.causes.items()}
        own_sizes = masks.sizes()
        for slot in np.flatnonzero((own_sizes != sizes).any(axis=1)).tolist():
            causes.setdefault(slot, self._other_size(mask, own_sizes[slot].tolist(), sizes[slot].tolist()))
        causes |= bad
        if causes and any(column.forms for column in masks.columns):
            # A bad one may have set the batch's size, and so kept the good ones out.
            files = [b"" if slot in causes else file for slot, file in enumerate(fetched.masks[mask.name])]
            masks = self._submit(fetched, files, mask.fill).wait()
        return masks.columns, causes

    def _other_size(self, mask: Mask, own: list[int], image: list[int]) -> str:
        cause = f"its mask {mask.name} is {own[1]}x{own[0]}, but the image is {image[1]}x{image[0]}"
        if own != image[::-1]:
            return cause
        upright = self.native.engine.upright
        drawn_on = "as it is stored" if upright else "turned upright"
        return f"{cause}; if masks were drawn on the image {drawn_on}, pass exif_orientation={not upright}"

    def _mask_arrays(self, column: Column, bad: Mapping[int, str]) -> Any:
        """The engine gives lists if the loader is ragged, but also if it has Python steps."""
        if not isinstance(column.arrays, list):
            return column.arrays
        if not self.ragged:
            return _stacked(column.arrays, bad)
        if self.layout.shared_rest:  # The views have one output between them, but must not share memory.
            return BySample(None if each is None else each.copy() for each in column.arrays)
        return BySample(column.arrays)

    def _field(self, by_view: list[Any]) -> Any:
        return ByView(by_view) if self.layout.has_views else by_view[0]


def _stacked(masks: list[Any], bad: Mapping[int, str]) -> NDArray[Any] | None:
    """None if none is good, or their sizes differ. Those of the images then do too, which is reported."""
    good = {slot: mask for slot, mask in enumerate(masks) if slot not in bad}
    if len({mask.shape for mask in good.values()}) != 1:
        return None
    filler = next(iter(good.values()))
    return np.stack([good.get(slot, filler) for slot in range(len(masks))])
