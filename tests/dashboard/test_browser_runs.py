"""Which runs a page shows, and the history's list, in a real browser."""

import json
import re
from pathlib import Path

import pytest

import headrace as hr

expect = pytest.importorskip("playwright.sync_api").expect

SAMPLE = Path(__file__).parents[1] / "results/version-1.json"
FUNCTION = """
@hr.benchmark
def {name}(state: hr.State, way: str = hr.knob("{way}")):
    state.one_pass(range(3))
"""
FILES = {
    "east/bench.py": {"nap": "eastern", "pipeline": "homemade"},
    "west/bench.py": {"nap": "western"},
}


@pytest.fixture(scope="module")
def dashboard(serve, tmp_path_factory):
    """With a run of each file from the command line, and the samples."""
    folder = tmp_path_factory.mktemp("projects")
    for file, functions in FILES.items():
        (folder / file).parent.mkdir()
        code = [FUNCTION.format(name=name, way=way) for name, way in functions.items()]
        (folder / file).write_text("".join(["import headrace as hr\n", *code]))
    dashboard = serve(*FILES, folder=folder)
    dashboard.record("east.json", "east/bench.py")
    dashboard.record("west.json", "west/bench.py")
    dashboard.api.post("/api/samples")
    return dashboard


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def downloaded(page, trigger):
    with page.expect_download() as download:
        trigger.click()
    return download.value


def test_each_page_shows_its_own_part_of_its_own_files_runs(visit, dashboard):
    page = visit(dashboard)
    ways = {
        "east/bench.py::nap": "eastern",
        "east/bench.py::pipeline": "homemade",
        "west/bench.py": "western",
    }
    for benchmark, way in ways.items():
        page.evaluate("id => location.hash = `#/race?${new URLSearchParams({ id })}`", benchmark)
        expect(page.locator(".viewer")).to_contain_text(way)
        assert [other for other in ways.values() if other in page.locator(".viewer").inner_text()] == [way]
        expect(page.get_by_text("Compare with previous")).to_have_count(0)
    assert len(set(tabs := page.locator("#navigation a").all_inner_texts())) == len(tabs)

    page.get_by_role("link", name="Pipeline", exact=True).click()
    expect(page.locator(".run-title")).to_contain_text("Sample results")
    page.get_by_role("link", name="History").click()
    expect(page.locator(".run-list li", has_text="nap")).to_contain_text(["west/bench.py", "east/bench.py"])


def test_the_previous_run_is_one_of_the_same_file(dashboard):
    again = json.loads((dashboard.runs / "west.json").read_text())
    for year, folder in ((2001, again["project"]["folder"]), (2002, "/another/project")):
        again["project"]["folder"], again["started"] = folder, f"{year}-01-01T00:00:00Z"
        (dashboard.runs / f"{year}.json").write_text(json.dumps(again))
    runs = {run["name"]: run for run in dashboard.api.get("/api/runs").json()["runs"]}
    for year in (2001, 2002):
        (dashboard.runs / f"{year}.json").unlink()
    assert runs["west.json"]["previous"] == runs["2001.json"]["id"]
    assert (runs["2001.json"]["pages"], runs["2002.json"]["pages"]) == (["west/bench.py"], [])


def test_a_run_of_two_benchmarks_is_resumed_whole(dashboard):
    run, path = json.loads((dashboard.runs / "east.json").read_text()), dashboard.runs / "half.json"
    run["cases"][1]["trials"] = []
    path.write_text(json.dumps(run))
    job = dashboard.wait_for(dashboard.api.post(f"/api/runs/{dashboard.run_id(path.name)}/resume").json())
    trials = {case.benchmark: len(case.trials) for case in hr.load(path).cases}
    path.unlink()
    assert (job["state"], trials) == ("done", {"nap": 1, "pipeline": 1})


def test_two_uploads_of_one_name_are_told_apart_downloaded_and_removed(visit, dashboard):
    page = visit(dashboard, "#/history")
    rows = page.locator(".run-list li", has_text="Uploaded")
    for count, path in enumerate((SAMPLE, dashboard.runs / "west.json"), 1):
        file = {"name": "résumé 結果.json", "mimeType": "application/json", "buffer": path.read_bytes()}
        page.locator("input[type=file]").set_input_files(file)
        expect(rows).to_have_count(count)
    expect(rows.get_by_role("link")).to_have_text(["résumé 結果 (2).json", "résumé 結果.json"])
    assert downloaded(page, button(rows.last, "Download CSV")).suggested_filename == "résumé 結果.csv"

    page.once("dialog", lambda dialog: dialog.accept())
    button(rows.first, "Remove").click()
    expect(rows.get_by_role("link")).to_have_text(["résumé 結果.json"])
    (kept,) = (dashboard.runs / "uploads").iterdir()
    assert kept.read_bytes() == SAMPLE.read_bytes()
    assert dashboard.api.delete(f"/api/runs/{dashboard.run_id('west.json')}").status_code == 422
    assert (dashboard.runs / "west.json").exists()


def test_the_click_that_ends_typing_a_threshold_gives_the_file(visit, dashboard):
    run = dashboard.run_id("west.json")
    page = visit(dashboard, f"#/compare?old={run}&new={run}")
    expect(page.locator(".viewer")).to_contain_text("western")
    page.get_by_label("Threshold").fill("17%")
    expected = dashboard.api.get(
        "/api/compare", params={"old": run, "new": run, "threshold": "17%", "format": "json"}
    )
    assert downloaded(page, button(page, "Download JSON")).path().read_text() == expected.text
    assert "0.17" in expected.text

    page.get_by_label("Threshold").fill("18%")
    button(page, "History").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("A case over time")


def test_back_keeps_the_filter_and_every_page_tells_the_same_time(visit, dashboard):
    page = visit(dashboard, "#/history")  # The browser is nine hours from UTC.
    started = f"{hr.load(dashboard.runs / 'west.json').started:%Y-%m-%d %H:%M}"
    rows = page.locator(".run-list li")
    page.get_by_label("Filter runs").fill("west.json")
    rows.get_by_role("checkbox").check()
    for go_back in (page.go_back, page.locator("a.back").click):
        expect(rows).to_have_text([re.compile(f"{started} UTC")])
        rows.get_by_role("link").click()
        expect(page.locator(".v-head")).to_contain_text(f"{started} UTC")
        go_back()
        expect(page.get_by_label("Filter runs")).to_have_value("west.json")
        expect(rows.get_by_role("checkbox")).to_be_checked()


def test_only_a_token_that_was_given_is_called_wrong(visit, dashboard):
    page = visit(dashboard, url=dashboard.origin + "/", refusals=[401])
    page.get_by_label("Address or token").fill("guess")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
