"""The convolution race's results: three algorithms side by side, the libraries ranked, and the phases."""

from headrace.page import Page, Phases, Ranking, SideBySide

PAGE = Page(
    [
        SideBySide(
            "Algorithms",
            "algorithm",
            values={"ft-8x8": "FFT 8×8", "ft-16x16": "FFT 16×16", "wt-8x8": "Winograd 8×8"},
            contender="headrace",
            figures={"gflops": "Rate", "error": "Relative error"},
        ),
        Ranking(baseline="pytorch", figures={"gflops": "Rate", "error": "Relative error"}),
        Phases(mark={"kernel_transform": "kept"}),
    ],
    title="Convolution race",
    contender="library",
)
