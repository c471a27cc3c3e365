"""Roughly how long a trial takes, on a current processor and an SSD."""

import math

from headrace._suites.storage.boxes import Boxes, Shape, Strategy
from headrace._suites.storage.config import Total
from headrace._suites.storage.layout import ITEM_SIZES, Codec

_START_UP_SECONDS = 1.0  # Imports, the checks and the experiments after the timing.
_AUTO_SECONDS, _QUICK_SECONDS = 0.1, 0.03
_SECONDS_PER_BOX = 2e-4
# In bytes of whole chunks a second.
_RAW_READ, _RAW_WRITE = 2e9, 7e8
_SLOWED_BY = {"zstd": 3, "blosc": 2, "gzip": 10}


def trial_seconds(
    shape: Shape,
    dtype: str,
    box: Shape,
    strategy: Strategy,
    stored_chunks: Shape,
    codec: Codec | None,
    total_read_bytes: Total,
    total_write_bytes: Total,
    repeat_reads: int,
    repeat_writes: int,
    quick: bool,
) -> float:
    array_bytes, box_bytes = (math.prod(sides) * ITEM_SIZES[dtype] for sides in (shape, box))
    touched = box_bytes * Boxes(shape, box, strategy).amplification(stored_chunks)

    def repeat(total: Total, rate: float) -> float:
        per_box = _SECONDS_PER_BOX + touched * _SLOWED_BY.get(codec or "", 1) / rate
        if total == "auto":
            return (_QUICK_SECONDS if quick else _AUTO_SECONDS) + per_box
        return per_box * math.ceil((total if total >= 0 else -total * array_bytes) / box_bytes)

    reading = repeat_reads * repeat(total_read_bytes, _RAW_READ)
    return _START_UP_SECONDS + reading + repeat_writes * repeat(total_write_bytes, _RAW_WRITE)
