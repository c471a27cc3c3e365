"""A suite in miniature, with every hook: `headrace run examples/benchmarks/decompression.py`."""

import importlib
import importlib.util
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import headrace as hr

BLOCKS = 16


@hr.benchmark(presets={"scaling": {"codec": "zlib", "threads": [1, 2, 4]}})
def decompress(
    state: hr.State,
    data: Path | None = hr.workload(None, if_none="synthetic", help="A file to take the blocks from."),
    block_size: int = hr.workload(65_536, minimum=1, help="Bytes in a block."),
    codec: Literal["zlib", "bz2", "lzma", "zstandard"] = hr.knob(),
    threads: int = hr.knob(1, minimum=1),
) -> None:
    """Which codec gives blocks of my data back fastest?"""
    module = importlib.import_module(codec)
    original = Path(state.prepared[str(data)]).read_bytes()[:block_size]
    packed = module.compress(original)

    with ThreadPoolExecutor(threads) as pool:

        def blocks() -> Iterator[bytes]:
            while True:
                yield from pool.map(module.decompress, [packed] * BLOCKS)

        state.stream(blocks(), item="block", period=BLOCKS)

    state.metric("ratio", len(original) / len(packed))
    state.check(module.decompress(packed) == original, "the data came back changed")


@decompress.validate
def _readable(data: Path | None) -> None:
    if data and not data.is_file():
        raise ValueError(f"--data: {data} is not a file; name one, or leave it out for synthetic data")


@decompress.applies
def _enough_work(threads: int) -> bool | str:
    return threads <= BLOCKS or f"only {BLOCKS} blocks are in flight"


@decompress.requires
def _installed(codec: str) -> str | None:
    return None if importlib.util.find_spec(codec) else f"not installed: pip install {codec}"


@decompress.process
def _pinned(threads: int) -> hr.Process:
    return hr.Process(cores=threads)


@decompress.prepare
def _sources(run: hr.Preparation) -> dict[str, str]:
    sources = {str(case["data"]): str(case["data"]) for case in run.cases}
    if "None" in sources:
        run.progress("writing synthetic text")
        size = max(case["block_size"] for case in run.cases)
        words = random.Random(0).choices(["weir", "sluice", "wheel", "race", "mill", "flume"], k=size)
        path = run.scratch / "synthetic.txt"
        path.write_text(" ".join(words))
        sources["None"] = str(path)
        run.note("Synthetic text compresses better than most data; try your own with --data.")
    return sources
