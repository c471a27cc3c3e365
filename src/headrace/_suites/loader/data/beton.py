"""Has FFCV write its .beton files, in a process of its own that can neither hang nor end the run."""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from headrace._machine import usable_cores
from headrace._suites.interpreter import own_python
from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.data.screening import Picture

_WRITER = Path(__file__).with_name("beton_writer.py")
_SILENT_SECONDS = 120.0
_USUAL_PAGE = 8 << 20
_MOST_WORKERS = 16


class BetonError(Exception):
    """Why FFCV cannot race on this data."""


def write_betons(datasets: list[Dataset], pictures: list[Picture], progress: Callable[[str], None]) -> float:
    """Write each data set's file, and return the seconds that the first took, without imports."""
    if thin := next((picture for picture in pictures if picture.shorter_side < 2), None):
        raise BetonError(f"would abort on {thin.file.name}, which has a side of one pixel")
    order = {
        "betons": {str(dataset.beton): dataset.listing() for dataset in datasets},
        # A sample must fit in a page, whose size is a power of two. No JPEG of a photo outgrows its pixels.
        "page_size": max(_USUAL_PAGE, 1 << (3 * max(picture.pixels for picture in pictures)).bit_length()),
        "workers": min(usable_cores(), _MOST_WORKERS),
    }
    order_file = datasets[0].beton.with_suffix(".json")
    order_file.write_text(json.dumps(order))
    with (
        tempfile.TemporaryFile(dir=order_file.parent) as errors,
        subprocess.Popen(
            [own_python("ffcv") or sys.executable, "-P", _WRITER, order_file],
            stdout=subprocess.PIPE,
            stderr=errors,
            env={**os.environ, "TQDM_DISABLE": "1", "PYTHONWARNINGS": "ignore"},
            process_group=0,
        ) as writer,
    ):
        assert writer.stdout
        try:
            printed = _follow(writer.stdout, progress)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(writer.pid, signal.SIGKILL)
            raise
        if writer.wait():
            errors.seek(0)
            lines = errors.read().decode(errors="replace").strip().splitlines()
            raise BetonError(f"could not write its .beton: {lines[-1] if lines else 'its writer died'}")
    return float(printed.split()[-1])


def _follow(output: IO[bytes], progress: Callable[[str], None]) -> bytes:
    """All that the writer prints, unless it falls silent."""
    printed, heard = bytearray(), time.monotonic()
    while time.monotonic() < heard + _SILENT_SECONDS:
        progress("writing FFCV's .beton")
        if select.select([output], [], [], min(1, _SILENT_SECONDS))[0]:
            if not (more := os.read(output.fileno(), 1 << 16)):
                return bytes(printed)
            printed += more
            heard = time.monotonic()
    raise BetonError(f"could not write its .beton: its writer was stuck for {_SILENT_SECONDS:g} s")
