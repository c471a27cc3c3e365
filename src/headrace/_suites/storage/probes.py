"""Short experiments after the timing: how much faster the other buffer order, or aligned boxes, would be."""

import itertools
import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from headrace._suites.storage.boxes import Boxes, aligned_box
from headrace._suites.storage.config import Phase
from headrace._suites.storage.content import Seeded
from headrace._suites.storage.layout import Order
from headrace._suites.storage.operations import for_seconds, operate
from headrace._suites.storage.session import Session

_SECONDS, _QUICK_SECONDS = 0.05, 0.01
_TRIES = 3
_WORTH_ALIGNING = 1.2


def what_would_help(
    session: Session, quick: bool, progress: Callable[[], None]
) -> Iterator[tuple[str, float]]:
    """Speed-ups by name, such as `read_gain_if_aligned`. Another's array gets no extra write."""
    config, stored_order = session.config, session.store.stored_order
    for phase in config.phases:
        if phase == "write" and session.location.kind == "theirs":
            continue
        changes: dict[str, tuple[Boxes, Order]] = {}
        if config.buffer_order != stored_order:
            changes["reordered"] = config.boxes, stored_order
        if session.location.probes and config.amplification(phase) > _WORTH_ALIGNING:
            unit = config.stored_chunks if phase == "read" else config.layout.write_unit
            aligned = Boxes(config.shape, aligned_box(config.box, unit, config.shape), "sequential")
            changes["aligned"] = aligned, config.buffer_order
        if changes:
            seconds = _QUICK_SECONDS if quick else _SECONDS
            now = _rate(session, phase, config.boxes, config.buffer_order, seconds, progress)
            for name, (boxes, order) in changes.items():
                yield f"{phase}_gain_if_{name}", _rate(session, phase, boxes, order, seconds, progress) / now


def _rate(
    session: Session, phase: Phase, boxes: Boxes, order: Order, seconds: float, progress: Callable[[], None]
) -> float:
    """Elements a second: the median of a few short windows."""
    config, rates, done = session.config, [], 0
    corner = tuple(slice(0, side) for side in boxes.box)
    values = np.array(Seeded(config.shape, config.dtype)(corner), order=order) if phase == "write" else None
    for number in range(_TRIES):
        session.before_repeat()
        regions = for_seconds(boxes.regions(f"probe {number}", done), seconds)
        if config.cache == "cold":
            regions = itertools.islice(
                regions, max(1, int(boxes.grid_size / boxes.amplification(config.stored_chunks)))
            )
        start = time.perf_counter()
        count = sum(1 for _ in operate(session.store, phase, boxes, regions, order, values, config.in_flight))
        rates.append(count * math.prod(boxes.box) / (time.perf_counter() - start))
        done += count
        progress()
    return sorted(rates)[_TRIES // 2]
