"""What a benchmark's `prepare` hook is given."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from headrace._harness.messages import Message, MetricAdded, NoteAdded, Working
from headrace._note import Note, to_json


class Preparation:
    """What a `prepare` hook is given: the run that is about to start.

    Attributes:
        cases: The axes of every case that will run, each a mapping from name to value.
        scratch: An empty folder that lasts until the run ends, however it ends.
        quick: Whether this is a `--quick` run.
    """

    def __init__(
        self, cases: list[dict[str, Any]], scratch: Path, quick: bool, send: Callable[[Message], None]
    ) -> None:
        self.cases = cases
        self.scratch = scratch
        self.quick = quick
        self._send = send
        self._inputs: dict[str, str | None] = {}

    def progress(self, text: str) -> None:
        """Say what is being done. It shows beside the progress bar and holds off `--timeout`."""
        self._send(Working(str(text)))

    def note(self, text: str) -> None:
        """Add a sentence or a `Note` to the run, which is stored and shown under the table."""
        self._send(NoteAdded(to_json(text)))

    def metric(self, name: str, value: float, unit: str = "") -> None:
        """Add a number that belongs to no one case, such as the time spent packing the data.

        A `Note` as its name lets a page find it by its kind, whatever the wording.
        """
        value, note = finite(f"metric {name!r}", value), to_json(name) if isinstance(name, Note) else None
        self._send(MetricAdded(str(name), {"value": value, "unit": str(unit), "note": note}))

    def depends_on(self, source: str | os.PathLike[str], version: str | None = None) -> None:
        """Name data that the trials read, so that `--resume` refuses to go on once it has changed.

        Without this call, that data is every file and folder that the cases' axes name. Comparisons and
        histories also point out a change in it.

        Up to 64 MiB in 10,000 files are known by their names and contents, so a copy is the same data. More
        are known by their names, sizes and times, and by both ends of 256 of them. Only a folder's first
        100,000 entries count, so give a larger one a `version`.

        Args:
            source: A file or a folder. With a `version`, any name, such as a URL.
            version: Text that changes whenever the data does, such as an ETag or a checksum.
        """
        if version is None and not Path(source).exists():
            raise ValueError(f"depends_on: {source} is no file or folder; for other data, give a version=")
        self._inputs[os.fspath(source)] = None if version is None else str(version)


def finite(what: str, value: float) -> float:
    """A number that JSON can hold. NumPy's scalars are welcome."""
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{what} is {number}, which is not a finite number")
    return number
