"""The storage race's results: the best layout's figures, and throughput by library, strategy and layout."""

from headrace.page import Bars, Fastest, Figure, Page

_LAYOUT = ["store_format", "stored_chunks", "shards", "codec"]

PAGE = Page(
    [
        Fastest(),
        Figure("Its write", "write"),
        Figure("Read amplification", "read_amplification", about="Bytes touched for each byte asked for"),
        Figure("Write amplification", "write_amplification", about="Bytes touched for each byte written"),
        Figure("Size on disk", "size_on_disk", about="Of the fastest layout"),
        Figure("Size in memory", "size_in_memory", about="Of the fastest layout"),
        Bars("Throughput by library", by="library", about="Each with its fastest layout."),
        Bars("Throughput by strategy", by=["library", "strategy"], about="Each library's fastest."),
        Bars("Throughput by layout", by=_LAYOUT, about="Each with its fastest library.", wide=True),
    ],
    title="Storage race",
    contender="library",
)
