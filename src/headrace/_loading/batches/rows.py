"""Moving samples within and between batches, whose columns are arrays or lists in a tuple or dictionary.

A field that goes by view holds one such column for each view.
"""

from collections.abc import Callable, Iterator
from typing import Any

from headrace._loading.pixels.views import BySample, ByView


def sliced(batch: Any, start: int, stop: int) -> Any:
    return for_columns(batch, lambda column: column[start:stop])


def reordered(batch: Any, rows: list[int]) -> Any:
    return for_columns(batch, lambda c: [c[row] for row in rows] if isinstance(c, list) else c[rows])


def copy_rows(source: Any, rows: list[int], target: Any, places: list[int]) -> None:
    for old, new in zip(_columns(source), _columns(target), strict=True):
        if not isinstance(new, list) and old.shape[1:] != new.shape[1:]:
            raise ValueError(
                f"the samples of a batch must have one size, but some are {tuple(old.shape[1:])} and others "
                f"{tuple(new.shape[1:])}; add a transform such as Resize((224, 224)), or use batch_size=1"
            )
        if isinstance(new, list) or new.ndim > 2:  # Indexing by a list would copy each picture twice.
            for row, place in zip(rows, places, strict=True):
                new[place] = old[row]
        else:
            new[places] = old[rows]


def for_columns(batch: Any, change: Callable[[Any], Any]) -> Any:
    def changed(field: Any) -> Any:
        if isinstance(field, ByView):
            return ByView(map(changed, field))
        return BySample(change(field)) if isinstance(field, BySample) else change(field)

    if isinstance(batch, dict):
        return {name: changed(field) for name, field in batch.items()}
    return tuple(map(changed, batch))


def _columns(batch: Any) -> Iterator[Any]:
    for field in batch.values() if isinstance(batch, dict) else batch:
        yield from field if isinstance(field, ByView) else [field]
