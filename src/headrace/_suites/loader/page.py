"""The loader race's results: four headline cards, a ranked card for each framework, and five charts."""

from headrace.page import Bars, Fastest, Lines, Notice, Page, Ranking, RunFact, Speedup

_FRAMEWORK = ["mine", "library"]  # Each loader of the user's own goes by its function.

PAGE = Page(
    [
        Notice(
            "The latency is simulated: each opening of a file slept for {} ms. "
            "No network storage was measured, and the I/O bandwidth is without that wait.",
            when="simulated_latency_ms",
        ),
        Fastest("Peak throughput"),
        Speedup("Speed-up over tuned PyTorch", of="headrace", over="pytorch"),
        RunFact("Local I/O bandwidth", "read_bandwidth"),
        RunFact("SIMD transforms", "simd_transforms", beside="instruction_set"),
        Ranking(baseline="pytorch", figures={"pixel_error": "Pixel error"}),
        Bars("Throughput by framework", by=_FRAMEWORK, wide=True),
        Lines("workers", mark_cores=True),
        Lines("batch_size"),
        Bars("Memory", "peak_memory", by=_FRAMEWORK, about="Peak PSS of all its processes. Lower is better."),
        Bars("CPU use", "cpu_cores", by=_FRAMEWORK, about="Cores kept busy while it was timed."),
    ],
    title="Loader race",
    contender=_FRAMEWORK,
)
