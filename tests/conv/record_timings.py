"""Times every algorithm on the layers of `test_planning.py`, for the instruction set in use.

    HEADRACE_ISA=avx2 python tests/conv/record_timings.py

Run it on a quiet machine after a change to the kernels. It replaces that set's rows of `timings.csv`.
"""

import csv
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from headrace import Conv2d, conv2d
from headrace._conv import _engine
from headrace._conv.algorithms import ALGORITHMS, candidates
from headrace._conv.geometry import window_of

FILE = Path(__file__).with_name("timings.csv")
ROUNDS = 5  # Seconds apart, since a busy neighbour slows one algorithm more than another.
LAYER = ["batch", "channels", "filters", "size", "kernel", "kept"]
SHAPES = [
    (4, 3, 32, 150, 3),
    (4, 200, 200, 28, 1),
    (4, 100, 100, 60, 3),
    (8, 200, 200, 8, 3),
    (8, 200, 200, 13, 3),
    (1, 256, 256, 14, 3),
    (1, 512, 512, 7, 3),
    (8, 64, 200, 28, 5),
    (4, 64, 64, 50, 7),
    (1, 200, 200, 12, 4),
    (2, 32, 32, 64, 11),
    (16, 48, 64, 35, 5),
    (8, 96, 128, 40, 5),
    (1, 96, 256, 20, 5),
    (1, 64, 64, 56, 3),
    (1, 512, 512, 14, 3),
    (4, 8, 32, 100, 3),
    (4, 16, 16, 100, 3),
    (4, 3, 32, 100, 7),
]
LAYERS = [(*shape, kept) for kept in (0, 1) for shape in SHAPES]


def milliseconds(batch, channels, filters, size, kernel, kept):
    """By algorithm: the least CPU time of three calls on one thread."""
    random = np.random.default_rng(0)
    images = random.random((batch, size, size, channels), np.float32).transpose(0, 3, 1, 2)
    weight = random.random((filters, channels, kernel, kernel), np.float32)
    out = conv2d(images, weight, padding=kernel // 2)
    for algorithm in candidates("auto", window_of(weight.shape, None, 1, kernel // 2)):
        layer = Conv2d(weight, padding=kernel // 2, algorithm=algorithm.name, threads=1, keep_kernel=kept)
        call = partial(layer, images, out=out)
        seconds = min(timeit.repeat(call, timer=time.process_time, repeat=3, number=1))
        yield algorithm.name, round(1000 * seconds, 2)


if __name__ == "__main__":
    width, panel = _engine.vector_sizes()
    rows = [row for row in csv.DictReader(FILE.read_text().splitlines()) if int(row["width"]) != width]
    rounds = [{layer: dict(milliseconds(*layer)) for layer in LAYERS} for _ in range(ROUNDS)]
    for layer in LAYERS:
        least = {name: min(times[layer][name] for times in rounds) for name in rounds[0][layer]}
        sizes = {"width": width, "panel": panel, **dict(zip(LAYER, layer, strict=True))}
        rows.append(sizes | least)
    with FILE.open("w") as file:
        columns = ["width", "panel", *LAYER, *(algorithm.name for algorithm in ALGORITHMS)]
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
