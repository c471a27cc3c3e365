"""Moving samples within and between batches, whose columns are arrays or lists in a tuple or dictionary."""

from collections.abc import Callable, Sequence
from typing import Any


def sliced(batch: Any, start: int, stop: int) -> Any:
    return _for_columns(batch, lambda column: column[start:stop])


def reordered(batch: Any, rows: list[int]) -> Any:
    return _for_columns(batch, lambda c: [c[row] for row in rows] if isinstance(c, list) else c[rows])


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


def _columns(batch: Any) -> Sequence[Any]:
    return list(batch.values()) if isinstance(batch, dict) else batch


def _for_columns(batch: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(batch, dict):
        return {name: change(column) for name, column in batch.items()}
    return tuple(map(change, batch))
