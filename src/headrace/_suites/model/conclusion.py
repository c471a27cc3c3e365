"""The race's last words: Headrace against the fastest rival in each workload."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

import headrace as hr

Row = dict[str, Any]

_SETTING = ("model", "batch_size", "image_size", "channels", "threads")


def leads(rows: list[Row]) -> Iterator[str]:
    """A paragraph for each workload and number of threads, and then their mean if there are several."""
    races: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        races[repr([row["params"][axis] for axis in _SETTING])].append(row)
    notes = list(filter(None, map(_lead, races.values())))
    yield from notes
    if len(notes) > 1:
        mean = geometric_mean(note.values["ratio"] for note in notes)
        count = f"the run's {len(notes)}" if len(notes) == len(races) else f"{len(notes)} of {len(races)}"
        yield f"Over {count} races, the geometric mean is {mean:.2f}×."


def _lead(race: list[Row]) -> hr.Note | None:
    seconds = {row["params"]["library"]: row["seconds"] for row in race if row["status"] == "ok"}
    ours = seconds.pop("headrace", None)
    if not (ours and seconds):
        return None
    rival = min(seconds, key=seconds.__getitem__)
    setting, ratio = {axis: race[0]["params"][axis] for axis in _SETTING}, seconds[rival] / ours
    threads = "1 thread" if setting["threads"] == 1 else f"{setting['threads']} threads"
    text = (
        f"{setting['model']}, batch {setting['batch_size']} at {'x'.join(map(str, setting['image_size']))}, "
        f"{threads}: headrace is {ratio:.2f}× as fast as the fastest rival, {rival}."
    )
    if absent := [f"{row['params']['library']} ({row['status']})" for row in race if row["status"] != "ok"]:
        text += f" That leaves out {', '.join(absent)}."
    return hr.Note(text, kind="lead", ratio=ratio, rival=rival, **setting)
