"""Cards and charts in a real browser: what they show of results that are easy to draw wrongly."""

from importlib import import_module
from pathlib import Path

import pytest

import headrace as hr
from headrace._cli import main
from headrace._declaration import as_json
from headrace._results.case import Case
from headrace._results.file import save
from headrace._results.run import BenchmarkRecord, Run
from headrace._results.trial import Measurement, Trial

expect = pytest.importorskip("playwright.sync_api").expect

EXAMPLE = Path(__file__).parents[2] / "examples/benchmarks/own_page.py"
PLOTTED = "(plots) => plots.map((plot) => plot.data.map((trace) => trace.x))"


@pytest.fixture(scope="module")
def dashboard(serve):
    return serve(suites=False)


@pytest.fixture
def show(visit, dashboard, request):
    def open_run(run):
        name = f"{request.node.name}.json"
        save(run, dashboard.runs / name)
        page = visit(dashboard, f"#/run?id={dashboard.run_id(name)}")
        expect(page.locator(".js-plotly-plot").first).to_be_visible()
        return page

    return open_run


def case(benchmark, seconds, knobs, workload=None, *, per="call", items=None, **findings):
    windows = [
        Measurement(name="time", samples=[seconds * luck], per=per, items=items) for luck in (0.99, 1, 1.01)
    ]
    trials = [Trial(status="ok", round=n, measurements=[each], **findings) for n, each in enumerate(windows)]
    return Case(benchmark=benchmark, workload=workload or {}, knobs=knobs, trials=trials)


def of_suite(cases, **record):
    name = cases[0].benchmark
    page = as_json(import_module(f"headrace._suites.{name}.page").PAGE)
    return Run(cases=cases, benchmarks={name: BenchmarkRecord(page=page, **record)})


def chart(page, title):
    return page.locator(".v-chart").filter(has=page.get_by_role("heading", name=title, exact=True))


def test_a_users_page_is_drawn_by_a_server_that_lacks_its_code(visit, dashboard):
    dashboard.record("own.json", EXAMPLE, "--level", "1,9")
    page = visit(dashboard, f"#/run?id={dashboard.run_id('own.json')}")
    expect(page.locator(".v-head h2")).to_have_text("Compression race")
    expect(page.locator(".v-label")).to_contain_text(["Fastest", "Speed-up over gzip", "Its ratio"])
    expect(page.locator(".v-ranked")).to_have_count(2)
    expect(page.locator(".v-chart h4")).to_have_text(["Time against level", "Compression ratio"])
    expect(page.locator(".js-plotly-plot")).to_have_count(2)


def test_where_a_knob_changes_the_items_every_chart_and_the_verdict_go_by_rate(show):
    cases = [
        case("b", size * seconds, {"batch": batch}, {"size": size}, items=batch)
        for size in (1, 2)
        for batch, seconds in ((1, 1), (100, 10))
    ]
    page = show(Run(cases=cases))
    expect(page.locator(".v-verdict")).to_contain_text("batch=100 is fastest at 10.0 items/s")
    titles = ["Ranking", "Throughput against size", "Throughput against batch"]
    expect(page.locator(".v-chart h4")).to_have_text(titles)
    expect(page.locator(".viewer")).not_to_contain_text("Lower is better")
    assert chart(page, "Ranking").locator(".v-plot").evaluate_all(PLOTTED) == [[[10, 1]]]


def test_algorithms_stand_beside_those_of_the_same_setting(show):
    times = {
        (1, "timed"): {"ft-8x8": 8, "wt-8x8": 4},
        (2, "kept"): {"ft-8x8": 1, "wt-8x8": 3},
        (2, "timed"): {"ft-8x8": 5, "wt-8x8": 2},
    }
    cases = [
        case(
            "conv",
            seconds,
            {"library": "headrace", "algorithm": name, "threads": n, "kernel_transform": mode},
        )
        for (n, mode), row in times.items()
        for name, seconds in row.items()
    ]
    rows = show(of_suite(cases)).locator('[data-section^="side-by-side"]')
    expect(rows.locator("header p")).to_have_text(
        [f"headrace, threads {n}, kernel transform {mode}." for n, mode in times]
    )
    expect(rows.locator(".v-figure strong")).to_have_text(
        ["8.00", "–", "4.00", "1.00", "–", "3.00", "5.00", "–", "2.00"]
    )
    expect(rows.locator('[data-tone="best"] .v-label')).to_contain_text(["Winograd", "FFT 8×8", "Winograd"])


def test_sweeps_chart_the_settings_that_ran(show):
    def loader(library, batch, **ran_with):
        knobs = {"library": library, "workers": 2, "batch_size": batch}
        used = {"batch_size": min(batch, 100), **ran_with}
        return case("loader", 1 / batch, knobs, {"samples": 100}, per="image", ran_with=used)

    cases = [loader("headrace", batch) for batch in (32, 128, 256)]
    page = show(of_suite([*cases, loader("pillow", 32, workers=None)]))
    sweep = chart(page, "Throughput against batch size")
    assert sweep.locator(".v-plot").evaluate_all(PLOTTED) == [[[32, 100], [32]]]
    expect(sweep.locator(".v-legend li")).to_have_text(["headrace", "pillow (no workers)"])
    expect(page.locator(".v-ranked").last).to_contain_text("Workersnone")
    expect(page.locator(".v-headline").first).to_contain_text("workers 2, batch size 100")


def test_a_card_keeps_the_mark_of_a_tie_with_a_case_that_has_no_card(show):
    rates = {1: 40, 2: 30, 3: 20, 4: 20}
    cases = [
        case("pipeline", 1 / rate, {"library": "threads", "parallelism": n, "buffer_size": 0}, per="element")
        for n, rate in rates.items()
    ]
    expect(show(of_suite(cases)).locator(".v-rank")).to_have_text(["1", "2", "3="])


def test_a_workload_shows_only_its_own_advice(show):
    cases = [
        case("storage", seconds, {"library": library}, {"box": box, "strategy": "random"}, per="box")
        for box in (1, 2)
        for library, seconds in (("zarr", 2), ("h5py", 1))
    ]
    advice = [hr.Note(f"For boxes of {box}.", kind="advice", box=box) for box in (1, 2)]
    page = show(of_suite(cases, conclusion=["For all.", *advice]))
    paragraphs = page.locator('[data-section="conclusion"] p')
    expect(paragraphs).to_have_text(["For all.", "For boxes of 1."])
    page.get_by_label("Workload").select_option("2")
    expect(paragraphs).to_have_text(["For all.", "For boxes of 2."])


def test_a_printed_report_has_whole_charts_in_dark_ink(tab, tmp_path):
    save(Run(cases=[case("b", n, {"name": f"case {n}"}) for n in range(1, 11)]), tmp_path / "run.json")
    assert main(["report", str(tmp_path / "run.json"), "-o", str(tmp_path / "report.html")]) == 0
    tab.set_viewport_size({"width": 1360, "height": 900})
    tab.goto((tmp_path / "report.html").as_uri())
    tab.get_by_role("button", name="Light or dark").click()
    expect(tab.locator('.annotation-text[style*="232, 235, 240"]')).to_have_count(20)
    # This listener comes after the page's own, and so sees what goes to the printer.
    tab.evaluate("""addEventListener("beforeprint", () => {
        const left = document.querySelector(".view").getBoundingClientRect().left;
        const reach = (element) => element.getBoundingClientRect().right - left;
        window.printed = {
            widest: Math.max(...[...document.querySelectorAll(".main-svg, .annotation-text")].map(reach)),
            inks: [...document.querySelectorAll(".annotation-text")].map((label) => label.style.fill),
        };
    })""")
    assert tab.pdf(format="A4").startswith(b"%PDF")
    printed = tab.evaluate("printed")
    assert 600 < printed["widest"] <= 680
    assert printed["inks"] == ["rgb(21, 26, 35)"] * 20
    assert tab.locator(".main-svg").first.bounding_box()["width"] > 1000
    tab.goto("about:blank")
