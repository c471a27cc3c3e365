from importlib import import_module

import pytest

import headrace as hr
from headrace._declaration import as_json
from headrace._report.views import run_view
from headrace._results.run import BenchmarkRecord, Run
from headrace._results.trial import Metric


def of_suite(cases, machine=None, **record):
    name = cases[0].benchmark
    page = as_json(import_module(f"headrace._suites.{name}.page").PAGE)
    return Run(cases=cases, benchmarks={name: BenchmarkRecord(page=page, **record)}, machine=machine)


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
    cases += [
        loader("pillow", 90, 1, ran_with={"workers": None}),
        loader("dali", None, blocked="needs dali: run `make rivals`"),
    ]
    notes = [
        hr.Note("Instruction set: avx2", kind="instruction_set", isa="avx2"),
        hr.Note("Any wording", kind="simd_transforms", names=["Resize", "Normalize"]),
    ]
    speeds = {
        hr.Note(f"of {n}", kind="read_bandwidth", samples=n): rate for n, rate in ((24, 1e9), (1024, 2e9))
    }
    metrics = {str(note): Metric(value=rate, unit="B/s", note=note) for note, rate in speeds.items()}
    machine = loader_race.machine.model_copy(update={"cores": 2})
    return of_suite(cases, machine, notes=notes, metrics=metrics)


def test_the_loaders_cards_take_each_framework_at_its_fastest(star):
    found = sections(star)
    headlines = [(card["value"], card["unit"]) for card in found["headlines"]["cards"]]
    assert headlines == [
        ("4,000", "images/s"),
        ("10.0×", "(9.80–10.2)"),
        ("2.00", "GB/s"),
        ("2", "Instruction set: avx2"),
    ]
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
    assert [trace["x"] for trace in workers["figure"]["data"]] == [[1, 2, 4], [1, 2, 4]]
    assert [(band["x0"], band["x1"]) for band in workers["figure"]["layout"]["shapes"]] == [(2, 4)]
    assert batches["figure"]["data"][0]["x"] == [8, 32, 128]
    assert [key["name"] for key in batches["legend"]] == ["headrace", "pytorch", "pillow (no workers)"]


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
        "pytorch",
        "pillow · no workers",
    ]
    assert "With workers 4, batch size 32." in charts(sections(star))["Memory"]["about"]
    plain = names(charts(sections(loader_race))["Throughput by framework"])
    assert {"pytorch", "turboloader · different work"} < set(plain)


def test_an_older_loader_run_says_what_it_lacks(loader_race):
    found = sections(loader_race)
    assert [card["value"] for card in found["headlines"]["cards"]] == ["1,073", "9.80×", "–", "–"]
    assert "several values of workers" in charts(found)["Throughput against workers"]["lack"]
    assert dict(found["ranking"]["cards"][0]["facts"])["Pixel error"] == "0.188 levels"


def test_three_algorithms_stand_side_by_side_and_stacks_add_up(timed):
    layer = {"kernel_size": [7, 7], "stride": 1}
    phases = {"input_transform": 1, "kernel_transform": 2, "block_multiplication": 3, "output_transform": 1}
    unsuited = hr.Note("Winograd needs a 3×3 or 5×5 kernel, not 7×7", kind="does_not_apply")
    cases = [
        timed("conv", 8, {"library": "headrace", "algorithm": "ft-8x8"}, layer, phases=phases),
        timed("conv", 9, {"library": "pytorch", "algorithm": "auto"}, layer),
        timed("conv", None, {"library": "headrace", "algorithm": "wt-8x8"}, layer, blocked=unsuited),
    ]
    found = sections(of_suite(cases))
    small, large, winograd = found["side-by-side"]["cards"]
    assert [part["value"] for part in small["parts"]] == ["1.00 s", "2.00 s", "3.00 s", "1.00 s"]
    assert (large["badge"], winograd["badge"], winograd["detail"]) == (
        "not raced",
        "does not apply",
        unsuited,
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
    library, strategy, layout = map(names, charts(sections(of_suite(cases))).values())
    assert (library, layout) == (["h5py", "zarr"], ["4x4 · h5py", "8x8 · h5py"])
    assert strategy == ["h5py · random", "h5py · sequential", "zarr · random", "zarr · sequential"]


def test_the_pipeline_recommends_the_cheapest_of_the_fastest_and_outlines_it(timed):
    rates = {("auto", "auto"): 10, (4, 8): 40.1, (2, 8): 40, (2, 0): 20}
    cases = [
        timed("pipeline", 1 / rate, {"library": "threads", "parallelism": p, "buffer_size": b}, per="element")
        for (p, b), rate in rates.items()
    ]
    found = sections(of_suite(cases))
    assert found["headlines"]["cards"][0]["unit"] == "parallelism 2, buffer size 8"
    figure = charts(found)["threads"]["figure"]
    assert figure["data"][0]["text"] == [["20.0", "40.0", ""], ["", "40.1", ""], ["", "", "10.0"]]
    assert [(box["x0"], box["y0"]) for box in figure["layout"]["shapes"]] == [(0.5, -0.5)]
    assert [card["badge"] for card in found["ranking"]["cards"]] == ["", "Recommended", ""]
