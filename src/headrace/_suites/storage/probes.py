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
    job, stored_order = session.job, session.store.stored_order
    for phase in job.phases:
        if phase == "write" and session.site.kind == "theirs":
            continue
        changes: dict[str, tuple[Boxes, Order]] = {}
        if job.buffer_order != stored_order:
            changes["reordered"] = job.boxes, stored_order
        if session.site.probes and job.amplification(phase) > _WORTH_ALIGNING:
            unit = job.stored_chunks if phase == "read" else job.layout.write_unit
            aligned = Boxes(job.shape, aligned_box(job.box, unit, job.shape), "sequential")
            changes["aligned"] = aligned, job.buffer_order
        if changes:
            seconds = _QUICK_SECONDS if quick else _SECONDS
            now = _rate(session, phase, job.boxes, job.buffer_order, seconds, progress)
            for name, (boxes, order) in changes.items():
                yield f"{phase}_gain_if_{name}", _rate(session, phase, boxes, order, seconds, progress) / now


def _rate(
    session: Session, phase: Phase, boxes: Boxes, order: Order, seconds: float, progress: Callable[[], None]
) -> float:
    """Elements a second: the median of a few short windows."""
    job, rates, done = session.job, [], 0
    corner = tuple(slice(0, side) for side in boxes.box)
    values = np.array(Seeded(job.shape, job.dtype)(corner), order=order) if phase == "write" else None
    for number in range(_TRIES):
        session.before_repeat()
        regions = for_seconds(boxes.regions(f"probe {number}", done), seconds)
        if job.cache == "cold":
            regions = itertools.islice(
                regions, max(1, int(boxes.grid_size / boxes.amplification(job.stored_chunks)))
            )
        start = time.perf_counter()
        count = sum(1 for _ in operate(session.store, phase, boxes, regions, order, values, job.in_flight))
        rates.append(count * math.prod(boxes.box) / (time.perf_counter() - start))
        done += count
        progress()
    return sorted(rates)[_TRIES // 2]
