"""Refuses a shuffle that would leave sorted data sorted. It plays the first epoch through on the labels."""

import numpy as np

from headrace._loading.order.draws import Numbers
from headrace._loading.order.ranks import Ranks
from headrace._loading.order.streamed import Streamed
from headrace._loading.random_keys import permutation

_ENOUGH = 0.8
_MOST_SAMPLES = 1 << 21
_LEAST_BATCH = 8


def check_mixing(
    order: Streamed, classes: Numbers, world_size: int, batch_size: int, sample_bytes: int
) -> None:
    """Every rank plays the first one's share, so that all of them refuse or none does."""
    assert order.mixing
    if order.mixing.buffer >= len(classes):
        return
    given = classes[order.preview(Ranks(0, world_size, False), _MOST_SAMPLES)]
    size = min(max(batch_size, _LEAST_BATCH), len(given))  # Small batches are accumulated, or follow closely.
    spread = classes[:: -(-len(classes) // _MOST_SAMPLES)]
    found = _classes_in_a_batch(given, size)
    possible = _classes_in_a_batch(spread[permutation(len(spread), 0, 0)], min(size, len(spread)))
    if found < _ENOUGH * possible:
        where = f" on one of {world_size} ranks" if world_size > 1 else ""
        raise ValueError(
            f"shuffle=True cannot mix this source: it is sorted by class and can only be read forwards, so "
            f"{size} samples in a row{where} would have {found:.1f} classes, where a full shuffle gives "
            f"{possible:.1f}. Unpack it to a folder or a plain .tar, or write it again in random order. "
            f"Or pass shuffle_buffer={len(classes)} to hold it all, in about "
            f"{len(classes) * sample_bytes / 1e9:.1f} GB; a smaller number is taken too, and mixes less"
        )


def _classes_in_a_batch(classes: Numbers, size: int) -> float:
    batches = np.sort(classes[: len(classes) // size * size].reshape(-1, size))
    return 1 + np.count_nonzero(np.diff(batches)) / len(batches)
