"""What the storage race costs: its MB/s over those of a bare TensorStore loop doing the same operations.

    python benchmarks/storage_overhead.py [--side 512] [--pairs 7]

The two take turns, each in a fresh process, and a figure is the median of the pairs' ratios.
"""

import argparse
import itertools
import random
import statistics
from collections import deque

import numpy as np

import headrace as hr

IN_FLIGHT, REPEATS = 8, 5
# The strategy, the side of a box, the buffer order, and the bytes in a repeat as a share of the array.
SETTINGS = [("sequential", 128, "F", 8), ("random", 128, "C", 1 / 4), ("random", 25, "F", 1 / 32)]


def spec(side: int) -> dict:
    metadata = {"dimensions": [side] * 3, "blockSize": [64] * 3, "dataType": "uint8"}
    return {"driver": "n5", "kvstore": "memory://", "metadata": metadata | {"compression": {"type": "raw"}}}


@hr.benchmark
def bare(state: hr.State, side: int, strategy: str, box: int, order: str, total: int) -> None:
    import tensorstore as ts

    array = ts.open(spec(side), create=True).result()
    values = np.random.default_rng(0).integers(1, 256, (side, side, 64), np.uint8).T
    for start in range(0, side, 64):
        array[start : start + 64].write(values).result()
    values = np.array(array[:box, :box, :box].read().result(), order=order)
    count = -(-total // values.nbytes)
    if strategy == "sequential":
        corners = itertools.cycle(itertools.product(range(0, side - box + 1, box), repeat=3))
    else:
        corners = ([random.randint(0, side - box) for _ in range(3)] for _ in itertools.count())
    # As in the race, each repeat has boxes of its own, placed outside the time.
    repeats = [
        [tuple(slice(at, at + box) for at in corner) for corner in itertools.islice(corners, count)]
        for _ in range(2 * REPEATS)
    ]

    def loop(start) -> None:
        pending = deque()
        for region in repeats.pop():
            pending.append(start(array[region]))
            if len(pending) == IN_FLIGHT:
                pending.popleft().result()
        for future in pending:
            future.result()

    options = {"nbytes": count * values.nbytes, "iterations": REPEATS, "warmup": False}
    state.measure(lambda: loop(lambda part: part.write(values).commit), name="write", **options)
    state.measure(lambda: loop(lambda part: part.read(order=order)), name="read", **options)


@bare.process
def _as_in_the_race() -> hr.Process:
    return hr.Process(env={"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)})


def rates(benchmark, axes: dict) -> dict[str, float]:
    return {row["measurement"]: row["rate"] for row in hr.run(benchmark, axes, rounds=1).rows()}


def main(side: int, pairs: int) -> None:
    print("| Boxes | Operation | Race, MB/s | Bare loop, MB/s | Ratio | Range |\n|---|---|--:|--:|--:|--:|")
    for strategy, box, order, share in SETTINGS:
        box, total = min(box, side), int(share * side**3)
        ours = {
            "tensorstore_spec": spec(side),
            "strategy": strategy,
            "box": (box,) * 3,
            "buffer_order": order,
        }
        ours |= {"total_read_bytes": total, "total_write_bytes": total, "in_flight": IN_FLIGHT}
        ours |= {"repeat_reads": REPEATS, "repeat_writes": REPEATS}
        theirs = {"side": side, "strategy": strategy, "box": box, "order": order, "total": total}
        found = [(rates("storage", ours), rates(bare, theirs)) for _ in range(pairs)]
        for phase in ("write", "read"):
            race, loop = (statistics.median(pair[n][phase] for pair in found) / 1e6 for n in (0, 1))
            ratios = sorted(one[phase] / other[phase] for one, other in found)
            print(
                f"| {strategy} {box}³, order {order} | {phase} | {race:,.0f} | {loop:,.0f} "
                f"| {statistics.median(ratios):.2f} | {ratios[0]:.2f}–{ratios[-1]:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--side", type=int, default=512, help="of the array, a multiple of 64")
    parser.add_argument("--pairs", type=int, default=7)
    main(**vars(parser.parse_args()))
