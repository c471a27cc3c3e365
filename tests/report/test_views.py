import json

import pytest

import headrace as hr
from headrace._report.views import comparison_view, run_view
from headrace._results import case as case_module
from headrace._results.errors import InputError
from headrace._results.run import BenchmarkRecord, Request, Run


def section(view, name):
    return next(section for section in view["sections"] if section["id"] == name)


def rows(view):
    return [row for table in section(view, "table")["tables"] for row in table["rows"]]


def charts(view):
    return {chart["title"]: chart for chart in section(view, "charts")["charts"]}


def test_bars_are_ranked_and_carry_the_interval(case):
    view = run_view(Run(cases=[case("slow", [4, 5, 7]), case("fast", [1, 2, 2.5])]), {})
    figure = charts(view)["Ranking"]["figure"]
    (trace,) = figure["data"]
    assert [note["text"] for note in figure["layout"]["annotations"]] == ["fast", "slow", "2.00 s", "5.00 s"]
    assert (trace["x"], trace["error_x"]["arrayminus"], trace["error_x"]["array"]) == (
        [2, 5],
        [1, 1],
        [0.5, 2],
    )
    assert [row["tone"] for row in rows(view)] == ["best", ""]


def test_a_wrong_case_is_in_the_table_but_in_no_chart(case):
    cases = [case("a", [2]), case("b", [3]), case("cheat", [1], status="wrong", reason="other pixels")]
    view = run_view(Run(cases=cases), {})
    assert "cheat" not in json.dumps(charts(view))
    assert rows(view)[-1]["tone"] == "bad"
    assert section(view, "notes")["notes"] == [{"tag": "wrong", "tone": "bad", "text": "cheat: other pixels"}]


def test_lines_cross_the_workloads_with_one_for_each_knob(timed):
    cases = [
        timed("sort", n * cost, {"kind": k}, {"n": n})
        for n in (1, 10, 100)
        for k, cost in (("a", 1), ("b", 2))
    ]
    view = run_view(Run(cases=cases), {"workload": "2"})
    chart = charts(view)["Time against n"]
    assert [key["name"] for key in chart["legend"]] == ["a", "b"]
    assert [(t["x"], t["y"]) for t in chart["figure"]["data"]][1] == ([1, 10, 100], [2, 20, 200])
    assert [option["label"] for option in view["choices"][0]["options"]] == ["n=1", "n=10", "n=100"]
    assert view["settings"] == [["n", "10"]]


def test_the_table_is_paged_and_filtered_and_keeps_its_ranks(timed):
    run = Run(cases=[timed("b", 1.2**n, {"name": f"case{n}"}) for n in range(120)])
    assert [row["cells"][0] for row in rows(run_view(run, {"page": "3"}))] == [
        str(n) for n in range(101, 121)
    ]
    view = run_view(run, {"filter": "CASE11 ok", "page": "9"})
    assert section(view, "table")["paging"] == {"page": 1, "size": 50, "total": 11, "filter": "CASE11 ok"}
    assert rows(run_view(run, {"filter": "absent"})) == []


def test_of_many_workloads_only_those_shown_are_worked_out(timed, monkeypatch):
    run = Run(cases=[timed("b", 1, {}, {"n": n}) for n in range(2000)])
    worked, timing = [], case_module._timing
    monkeypatch.setattr(case_module, "_timing", lambda taken: worked.append(1) or timing(taken))
    assert rows(run_view(run, {"page": "40"}))[-1]["cells"][0] == "1999"
    assert len(worked) < 200
    assert rows(run_view(run, {"filter": "n=1234"}))[0]["cells"][0] == "1234"
    assert rows(run_view(run, {"filter": "absent"})) == []


@pytest.mark.parametrize(
    "query", [{"page": "0"}, {"page": "x"}, {"page": "²"}, {"page": "9" * 5000}, {"workload": "2"}]
)
def test_a_bad_query_is_refused(case, query):
    with pytest.raises(InputError, match="give a whole number"):
        run_view(Run(cases=[case("a", [1])]), query)


def test_an_unfinished_run_says_so_and_calls_no_waiting_case_skipped(timed):
    request = Request(target="b", rounds=3, timeout=1)
    view = run_view(Run(cases=[timed("b", None, {"name": name}) for name in "ab"], request=request), {})
    assert "6 trials left" in section(view, "unfinished")["text"]
    assert section(view, "verdict")["paragraphs"] == ["No result yet."]
    assert "skipped" not in json.dumps(view)


def test_every_workload_has_the_benchmarks_notes_and_conclusion(case):
    record = BenchmarkRecord(notes=["Mind this."], conclusion=["Use a."])
    cases = [case(name, [1], size=size) for size in (1, 2) for name in "ab"]
    view = run_view(Run(cases=cases, benchmarks={"b": record}), {})
    assert section(view, "conclusion")["paragraphs"] == ["Use a."]
    assert section(view, "notes")["notes"][0]["text"] == "Mind this."


def test_odd_values_give_plain_json(timed):
    values = [10**400, -1, 0, "\ud800", None, [1, 2], {"a": 1}, True]
    for cases in ([], [timed("b", 1, {"x": value}) for value in values]):
        json.dumps(run_view(Run(cases=cases), {}), allow_nan=False, ensure_ascii=False).encode()


def test_a_comparison_gives_ratios_verdicts_and_the_cases_that_came_and_went(case):
    steady = [1, 1.001, 1.002, 1.003, 1.004]
    old = Run(cases=[case(name, steady) for name in ("same", "worse", "gone")])
    new = Run(cases=[case("same", steady), case("worse", [2 * s for s in steady]), case("come", steady)])
    comparison = hr.compare(old, new)
    view = comparison_view(comparison, {})
    traces = charts(view)["New over old"]["figure"]["data"]
    assert [trace["x"] for trace in traces] == [[pytest.approx(2)], [pytest.approx(1)]]
    assert {"added", "removed"} <= {note["tag"] for note in section(view, "notes")["notes"]}
    (row,) = rows(comparison_view(comparison, {"verdict": "slower"}))
    token = rows(run_view(new, {"filter": "worse"}))[0]["case"]
    assert (row["cells"][-1], row["case"]) == ("slower", f"{token}:time")
    with pytest.raises(InputError, match="choose one of"):
        comparison_view(comparison, {"verdict": "better"})


def test_a_users_star_shaped_sweep_is_charted_through_its_centre(timed):
    points = [(1, 1), *((a, 1) for a in range(2, 12)), *((1, b) for b in range(2, 12))]
    cases = [timed("mine", 1 / (2 * a + b), {"a": a, "b": b}) for a, b in points]
    request = Request(target="mine.py", one_at_a_time=["a", "b"], rounds=3, timeout=1)
    found = charts(run_view(Run(cases=cases, request=request), {}))
    for axis in "ab":
        assert [t["x"] for t in found[f"Time against {axis}"]["figure"]["data"]] == [list(range(1, 12))]


def test_a_benchmark_can_be_asked_for_by_name(timed):
    run = Run(cases=[timed(name, 1, {"k": k}, {"n": n}) for name in "ab" for n in (1, 2) for k in "xy"])
    view = run_view(run, {"benchmark": "b"})
    assert (view["title"], [option["label"] for option in view["choices"][0]["options"]]) == (
        "b",
        ["n=1", "n=2"],
    )
    assert [each["id"] for each in run_view(run, {"benchmark": "c"})["sections"]] == ["empty"]
