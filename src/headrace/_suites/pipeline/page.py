"""The pipeline race's results: the recommended setting, heat maps of the grid, and the top three."""

from headrace.page import Figure, HeatMaps, Page, Ranking, Recommended, Speedup

PAGE = Page(
    [
        Recommended(),
        Figure("Its throughput"),
        Speedup(),
        HeatMaps(rows="parallelism", columns="buffer_size"),
        Ranking(top=3, figures={"peak_memory": "Memory"}),
    ],
    title="Pipeline race",
    contender="library",
)
