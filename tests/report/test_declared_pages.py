"""Declaring a page, storing it, and reading it back from files old and damaged."""

import gzip
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr
from headrace._declaration import as_json
from headrace._report.views import run_view
from headrace._report.views.page import read_page
from headrace._results.case import Case
from headrace._results.run import BenchmarkRecord, Run
from headrace._results.trial import Measurement, Metric, Trial
from headrace.page import (
    Bars,
    Fastest,
    Figure,
    HeatMaps,
    Lines,
    Notice,
    Page,
    Phases,
    Ranking,
    Recommended,
    RunFact,
    SideBySide,
    Speedup,
)

PACKAGE = Path(hr.__file__).parent
EVERY_PART = [
    Notice("Of size {}.", when="size"),
    Fastest(),
    Recommended(),
    Figure("Error", "error"),
    Speedup(of="a", over="b"),
    RunFact("Disk", "disk", beside="disk"),
    Ranking(figures={"error": "Error"}),
    Ranking(top=1),
    SideBySide("By rows", "rows"),
    SideBySide("By name", "name"),
    Bars(),
    Bars(figure="error", by=["size", "name"]),
    Bars(figure="cpu_cores", by="rows"),
    Lines(),
    Lines("rows", mark_cores=True),
    Phases(mark={"name": "a"}),
    HeatMaps(rows="rows", columns="columns"),
]


def body(state, size: int = hr.workload(1), name: str = hr.knob("a")):
    pass


def with_page(page, cases):
    return Run(cases=cases, benchmarks={"b": BenchmarkRecord(page=page)})


def drawn(run):
    """Each section's id, with the labels of its cards or the titles of its charts."""
    sections = [s for s in run_view(run, {})["sections"] if s["type"] in ("cards", "ranking", "charts")]
    return {
        s["id"]: [
            each.get("label") or each.get("title") or each["name"] for each in s.get("charts") or s["cards"]
        ]
        for s in sections
    }


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: [Fastest()], r"page= takes a headrace.page.Page"),
        (lambda: Page(Fastest()), r"parts must be a list of parts"),
        (lambda: Page([Fastest]), r"parts must be a list of parts"),
        (lambda: Page([Bars(by=3)]), r"Bars: by must be a text or a list of names, not 3"),
        (lambda: Page([Ranking(figures=["error"])]), r"figures must be a dictionary"),
        (lambda: Page([Ranking(top=0)]), r"top=0.*at least 1"),
        (lambda: Page([Ranking(top=True)]), r"top must be a whole number or None"),
        (lambda: Page([Lines("sise")]), r"body: its page's Lines names 'sise', but the axes are size, name"),
        (lambda: Page([], contender="size"), r"needs 'size' to be declared with hr.knob"),
        (lambda: Page([Notice("x", when="name")]), r"needs 'name' to be declared with hr.workload"),
        (lambda: Page([Speedup(over="a")]), r"Speedup names the contender 'a'; say with contender="),
        (lambda: Page([Fastest()] * 31), r"too many"),
    ],
)
def test_a_malformed_page_is_refused_where_the_benchmark_is_defined(declare, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hr.benchmark(page=declare())(body)


def test_every_kind_of_part_comes_back_from_json():
    page = Page(EVERY_PART, title="All", contender="name")
    assert {type(part).__name__ for part in EVERY_PART} == set(hr.page.__all__) - {"Page"}
    stored = json.loads(json.dumps(as_json(page)))
    assert as_json(read_page(stored)) == stored


@pytest.mark.parametrize(
    "page",
    [
        "x",
        [],
        {},
        {"parts": 3},
        {"parts": [None]},
        {"parts": [{"kind": ["Bars"]}]},
        {"parts": [{"kind": "Pie"}]},
        {"parts": [{"kind": "Bars", "colour": "red"}]},
        {"parts": [{"kind": "Figure"}]},
        {"parts": [{"kind": "Ranking", "top": -1}]},
        {"parts": [], "title": {"a": 1}},
    ],
)
def test_a_malformed_page_in_a_file_gives_the_standard_charts_and_says_so(page, case):
    run = with_page(page, [case("a", [1]), case("b", [2])])
    assert drawn(run) == {"charts": ["Ranking"]}
    assert "own page cannot be drawn" in run_view(run, {})["sections"][0]["text"]


VALUES = st.sampled_from([None, 0, 1, 2.5, -1, 10**400, "a", "b", "auto", [1, 2], {"a": 1}, True])
KNOBS = st.dictionaries(st.sampled_from(["name", "rows", "columns"]), VALUES)
NUMBERS = st.sampled_from([0, -1, 1e-30, 1, 1e300])
TRIALS = st.builds(
    Trial,
    status=st.sampled_from(["ok", "ok", "ok", "wrong", "failed", "skipped"]),
    measurements=st.lists(
        st.builds(
            Measurement,
            name=st.sampled_from(["time", "error"]),
            samples=st.sampled_from([[1], [1.01], [1e-30], [1e30]]),
            items=st.sampled_from([None, 1, 7]),
            per=st.sampled_from(["call", "batch"]),
        ),
        max_size=2,
    ),
    phases=st.dictionaries(st.sampled_from(["read", "decode"]), NUMBERS),
    metrics=st.dictionaries(st.just("error"), st.builds(Metric, value=NUMBERS)),
    unranked=st.sampled_from([None, None, None, ["it cheats"]]),
    ran_with=st.none() | KNOBS,
)
CASES = st.builds(
    Case,
    benchmark=st.just("b"),
    workload=st.sampled_from([{"size": 1}, {"size": 1}, {"size": 2}, {"size": "x", "rows": 1}, {}]),
    knobs=KNOBS,
    trials=st.lists(TRIALS, max_size=2),
)


@settings(max_examples=150)
@given(st.lists(CASES, min_size=1, max_size=6), st.booleans())
def test_every_part_draws_whatever_the_cases_hold(cases, has_contender):
    parts = EVERY_PART if has_contender else [part for part in EVERY_PART if not isinstance(part, Speedup)]
    page = Page([*parts, Speedup()], contender="name" if has_contender else ())
    for stored in (as_json(page), None):
        view = run_view(with_page(stored, cases), {})
        ids = [section["id"] for section in view["sections"]]
        assert "verdict" in ids
        assert len(set(ids)) == len(ids)
        json.dumps(view, allow_nan=False)


def test_the_view_of_very_many_cases_stays_small(timed):
    knobs = [{"name": f"n{n % 50}", "rows": n, "columns": n} for n in range(1000)]
    cases = [timed("b", 1 + n % 97, own, {"size": 1}, phases={f"p{n}": 0.5}) for n, own in enumerate(knobs)]
    view = run_view(with_page(as_json(Page(EVERY_PART, contender="name")), cases), {})
    assert len(json.dumps([s for s in view["sections"] if s["type"] != "table"])) < 400_000


LOADER_PAGE = {
    "headlines": ["Peak throughput", "Speed-up over tuned PyTorch", "Local I/O bandwidth", "SIMD transforms"],
    "ranking": ["headrace", "dali", "pytorch"],
    "charts": [
        *("Throughput by framework", "Throughput against workers", "Throughput against batch size"),
        *("Memory", "CPU use"),
    ],
}
RELEASED = {
    "loader-sweep": LOADER_PAGE,
    "conv": {"side-by-side": ["FFT 8×8", "FFT 16×16", "Winograd 8×8"], "charts": ["Where the time goes"]},
    "storage": {
        "headlines": ["Fastest read", "Read amplification", "Size on disk"],
        "charts": ["Throughput by library", "Throughput by strategy", "Throughput by layout"],
    },
    "pipeline": {
        "headlines": ["Recommended setting", "Its throughput", "Speed-up"],
        "charts": ["tensorflow", "pytorch", "threads"],
        "ranking": ["threads"] * 3,
    },
}


def released(name):
    path = Path(__file__).parents[1] / f"results/version-1-{name}.json.gz"
    document = json.loads(gzip.decompress(path.read_bytes()))
    assert document["version"] == 1
    return path, document


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_result_of_a_suite_draws_its_page(name):
    run = hr.load(released(name)[0])
    assert drawn(run) == RELEASED[name]
    assert not re.search("did not record|needs a run with", json.dumps(run_view(run, {})))


def test_a_released_result_of_a_function_named_like_a_suite_gets_no_page(tmp_path):
    document = released("pipeline")[1]
    document["request"]["target"] = "/home/user/pipeline.py::pipeline"
    (tmp_path / "run.json").write_text(json.dumps(document))
    run = hr.load(tmp_path / "run.json")
    assert (run.benchmarks["pipeline"].page, list(drawn(run))) == (None, ["charts"])
