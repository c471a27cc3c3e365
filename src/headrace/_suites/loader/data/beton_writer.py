"""The script that writes .beton files, in FFCV's interpreter: `python -P beton_writer.py ORDER.json`.

It prints a dot for each sample. Once all is written, it prints the seconds that the first file took.
"""

import json
import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from ffcv.fields import IntField, RGBImageField
from ffcv.writer import DatasetWriter
from PIL import Image

_QUALITY = 90
_CHUNK = 16  # Samples that a process takes at a time.


class _Samples:
    def __init__(self, files: list[str], labels: list[int]) -> None:
        self._files, self._labels = files, labels

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, index: int) -> tuple[Image.Image, int]:
        os.write(sys.stdout.fileno(), b".")
        with Image.open(self._files[index]) as image:
            return image.convert("RGB"), self._labels[index]


def _end_if_a_child_failed(*_: object) -> None:
    """FFCV would wait for ever for the samples of a process that died."""
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            if child[1]:
                for process in multiprocessing.active_children():
                    process.kill()
                os._exit(1)


def _main() -> None:
    order = json.loads(Path(sys.argv[1]).read_text())
    multiprocessing.set_start_method("fork", force=True)
    signal.signal(signal.SIGCHLD, _end_if_a_child_failed)
    seconds = []
    for path, (files, labels) in order["betons"].items():
        start = time.perf_counter()
        fields = {"image": RGBImageField(write_mode="jpg", jpeg_quality=_QUALITY), "label": IntField()}
        writer = DatasetWriter(path, fields, page_size=order["page_size"], num_workers=order["workers"])
        writer.from_indexed_dataset(_Samples(files, labels), chunksize=_CHUNK)
        seconds.append(time.perf_counter() - start)
        with Path(path).open("rb") as written:
            os.fsync(written.fileno())  # Or the kernel writes it out during somebody's trial.
    print(f"\n{seconds[0]}")


if __name__ == "__main__":
    _main()
