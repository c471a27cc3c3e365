import pytest

from headrace._report.views import run_view
from headrace._results.run import BenchmarkRecord, Request, Run
from headrace._results.trial import Metric


def sections(run, **query):
    return {section["id"]: section for section in run_view(run, query)["sections"]}


def charts(found):
    return {chart["title"]: chart for chart in found["charts"]["charts"]}


def names(chart):
    return [note["text"] for note in chart["figure"]["layout"]["annotations"] if note["xanchor"] == "left"]


@pytest.fixture
def star(timed, loader_race):
    """Workers and batch size, each varied around its first value, on two cores."""

    def loader(library, rate, workers=2, batch=32, **findings):
        knobs = {"library": library, "workers": workers, "batch_size": batch}
        return timed("loader", rate and 1 / rate, knobs, {"samples": 1024}, per="image", **findings)

    settings = [(2, 32), (1, 32), (4, 32), (2, 8), (2, 128)]
    cases = [loader("headrace", 1000 * workers, workers, batch) for workers, batch in settings]
    cases += [loader("pytorch", 100 * workers, workers, batch) for workers, batch in settings]
    cases += [loader("pillow", 90, 1), loader("dali", None, blocked="needs dali: run `make rivals`")]
    record = BenchmarkRecord(
        notes=["Instruction set: avx2", "SIMD transforms: Resize, Normalize"],
        metrics={
            "local read bandwidth, 24 samples": Metric(value=1e9, unit="B/s"),
            "local read bandwidth, 1,024 samples": Metric(value=2e9, unit="B/s"),
        },
    )
    machine = loader_race.machine.model_copy(update={"cores": 2})
    return Run(cases=cases, benchmarks={"loader": record}, machine=machine)


def test_the_loaders_cards_take_each_framework_at_its_fastest(star):
    found = sections(star)
    headlines = [(card["value"], card["unit"]) for card in found["headlines"]["cards"]]
    assert headlines == [("4,000", "images/s"), ("10.0×", "(9.80–10.2)"), ("2.00", "GB/s"), ("2", "on AVX2")]
    ranking = found["ranking"]
    assert [(c["name"], c["badge"]) for c in ranking["cards"]] == [
        ("headrace", "Winner"),
        ("pytorch", ""),
        ("pillow", ""),
    ]
    assert [(line["name"], line["reason"]) for line in ranking["absent"]] == [
        ("dali", "needs dali: run `make rivals`")
    ]


def test_a_star_shaped_sweep_gives_both_lines_and_marks_too_many_workers(star):
    found = charts(sections(star))
    workers, batches = found["Throughput against workers"], found["Throughput against batch size"]
    assert [trace["x"] for trace in workers["figure"]["data"]] == [[1, 2, 4], [1, 2, 4], [1]]
    assert [(band["x0"], band["x1"]) for band in workers["figure"]["layout"]["shapes"]] == [(2, 4)]
    assert batches["figure"]["data"][0]["x"] == [8, 32, 128]
    assert [key["name"] for key in batches["legend"]] == ["headrace", "pytorch", "pillow (1 worker)"]


def test_a_long_sweep_of_the_loader_is_thinned_and_says_so(star, timed):
    def chart(run):
        return charts(sections(run))["Throughput against batch size"]

    knobs = [{"library": "headrace", "workers": 2, "batch_size": size} for size in range(1, 301)]
    cases = [timed("loader", 1 / own["batch_size"], own, {"samples": 1024}, per="image") for own in knobs]
    long = chart(star.model_copy(update={"cases": cases}))
    assert long["figure"]["data"][0]["x"] == list(range(1, 301, 3))
    assert "A sample of the points." in long["about"]
    assert "sample" not in chart(star)["about"]


def test_bars_name_their_settings_where_those_differ_and_say_who_does_different_work(star, loader_race):
    assert names(charts(sections(star))["Memory"])[1:] == [
        "pytorch · 4 workers, batch 32",
        "pillow · 1 worker, batch 32",
    ]
    plain = names(charts(sections(loader_race))["Throughput by framework"])
    assert {"pytorch", "turboloader · different work"} < set(plain)


def test_a_users_star_shaped_sweep_is_charted_through_its_centre(timed):
    points = [(1, 1), *((a, 1) for a in range(2, 12)), *((1, b) for b in range(2, 12))]
    cases = [timed("mine", 1 / (2 * a + b), {"a": a, "b": b}) for a, b in points]
    request = Request(target="mine.py", one_at_a_time=["a", "b"], rounds=3, timeout=1)
    found = charts(sections(Run(cases=cases, request=request)))
    for axis in "ab":
        assert [t["x"] for t in found[f"Time against {axis}"]["figure"]["data"]] == [list(range(1, 12))]


def test_an_older_loader_run_says_what_it_lacks(loader_race):
    found = sections(loader_race)
    assert [card["value"] for card in found["headlines"]["cards"]] == ["1,073", "9.80×", "–", "–"]
    assert "--workers 1,2,4,8,16" in charts(found)["Throughput against workers"]["lack"]
    assert dict(found["ranking"]["cards"][0]["facts"])["Pixel error"] == "0.188 levels"


def test_a_users_benchmark_named_like_a_suite_gets_the_generic_view(timed):
    run = Run(cases=[timed("loader", seconds, {"mode": str(seconds)}) for seconds in (1, 2)])
    assert list(charts(sections(run))) == ["Ranking"]


def test_three_algorithms_stand_side_by_side_and_stacks_add_up(timed):
    layer = {"kernel_size": [7, 7], "stride": 1}
    phases = {"input_transform": 1, "kernel_transform": 2, "block_multiplication": 3, "output_transform": 1}
    cases = [
        timed("conv", 8, {"library": "headrace", "algorithm": "ft-8x8"}, layer, phases=phases),
        timed("conv", 9, {"library": "pytorch", "algorithm": "auto"}, layer),
    ]
    found = sections(Run(cases=cases))
    small, large, winograd = found["algorithms"]["cards"]
    assert [part["value"] for part in small["parts"]] == ["1.00 s", "2.00 s", "1.00 s", "3.00 s"]
    assert (large["badge"], winograd["detail"]) == (
        "not raced",
        "Winograd needs a 3×3 or 5×5 kernel, not 7×7.",
    )
    *segments, _ = charts(found)["Where the time goes"]["figure"]["data"]
    assert [sum(row) for row in zip(*(segment["x"] for segment in segments), strict=True)] == [8, 9]


def test_storage_is_charted_by_library_strategy_and_layout(timed):
    cases = [
        timed(
            "storage",
            cost * side,
            {"library": library, "stored_chunks": [side, side]},
            {"strategy": strategy},
        )
        for strategy in ("random", "sequential")
        for library, cost in (("zarr", 3), ("h5py", 1))
        for side in (8, 4)
    ]
    library, strategy, layout = map(names, charts(sections(Run(cases=cases))).values())
    assert (library, layout) == (["h5py", "zarr"], ["4x4 · h5py", "8x8 · h5py"])
    assert strategy == ["h5py · random", "h5py · sequential", "zarr · random", "zarr · sequential"]


def test_the_pipeline_recommends_the_cheapest_of_the_fastest_and_outlines_it(timed):
    rates = {("auto", "auto"): 10, (4, 8): 40.1, (2, 8): 40, (2, 0): 20}
    cases = [
        timed("pipeline", 1 / rate, {"library": "threads", "parallelism": p, "buffer_size": b}, per="element")
        for (p, b), rate in rates.items()
    ]
    found = sections(Run(cases=cases))
    assert found["headlines"]["cards"][0]["unit"] == "parallelism 2, buffer 8"
    figure = charts(found)["threads"]["figure"]
    assert figure["data"][0]["text"] == [["20.0", "40.0", ""], ["", "40.1", ""], ["", "", "10.0"]]
    assert [(box["x0"], box["y0"]) for box in figure["layout"]["shapes"]] == [(0.5, -0.5)]
    assert [card["badge"] for card in found["ranking"]["cards"]] == ["", "Recommended", ""]


@pytest.mark.parametrize("benchmark", ["loader", "conv", "storage", "pipeline"])
def test_a_suite_with_no_result_or_with_odd_values_still_has_a_view(timed, benchmark):
    knobs = ["library", "workers", "batch_size", "algorithm", "stored_chunks", "parallelism", "buffer_size"]
    for seconds, status in ((None, "ok"), (1, "ok"), (1, "wrong"), (1, "failed")):
        cases = [
            timed(benchmark, seconds, dict.fromkeys(knobs, v), status=status) for v in (None, [1], 0, "x")
        ]
        assert "verdict" in sections(Run(cases=cases))
