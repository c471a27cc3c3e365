"""A benchmark with cards and charts of its own: `headrace serve examples/benchmarks/own_page.py`."""

import importlib
import random

import headrace as hr
from headrace.page import Bars, Fastest, Figure, Lines, Page, Ranking, Speedup

PAGE = Page(
    [
        Fastest(),
        Speedup("Speed-up over gzip", over="gzip"),
        Figure("Its ratio", "ratio", about="Original size over packed size"),
        Ranking(baseline="gzip", figures={"ratio": "Ratio"}),
        Lines("level"),
        Bars("Compression ratio", "ratio", by=["codec", "level"]),
    ],
    title="Compression race",
    contender="codec",
)


@hr.benchmark(page=PAGE)
def compress(state: hr.State, codec: str = hr.knob("gzip", "bz2"), level: int = hr.knob(1, 5, 9)) -> None:
    """Which codec and level pack text fastest?"""
    module = importlib.import_module(codec)
    text = " ".join(random.Random(0).choices(["weir", "sluice", "wheel", "race"], k=20_000)).encode()
    state.measure(lambda: module.compress(text, level), nbytes=len(text))
    state.metric("ratio", len(text) / len(module.compress(text, level)))
