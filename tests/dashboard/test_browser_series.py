"""Comparing, following and resuming in the browser: each shows or extends only the runs that it should."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

import headrace as hr
from headrace._results.case import Case
from headrace._results.claim import claimed
from headrace._results.file import save, to_json
from headrace._results.project import Commit, Project
from headrace._results.run import BenchmarkRecord, Request, Run
from headrace._results.trial import Measurement, Trial

expect = pytest.importorskip("playwright.sync_api").expect

BENCH = """
from pathlib import Path
import headrace as hr

@hr.benchmark
def count(state, data: Path | None = None):
    state.one_pass(list(data.iterdir()))
"""


@pytest.fixture(scope="module")
def dashboard(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "bench.py").write_text(BENCH)
    return serve("bench.py", folder=folder, suites=False)


@pytest.fixture(autouse=True)
def _no_runs(dashboard):
    for path in dashboard.runs.rglob("*.json"):
        path.unlink()


def epochs(day, seconds, *, file="bench.py", digest="a"):
    """A run with a measurement for each item of `seconds`."""
    measurements = [Measurement(name=name, samples=[value]) for name, value in seconds.items()]
    return Run(
        started=datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day),
        project=Project(name="app", folder="/work/app"),
        file=file,
        benchmarks={"train": BenchmarkRecord(inputs={"/images": digest})},
        cases=[Case(benchmark="train", trials=[Trial(status="ok", measurements=measurements)])],
    )


def comparison(dashboard, old, new):
    for name, run in (("old.json", old), ("new.json", new)):
        save(run, dashboard.runs / name)
    return f"#/compare?old={dashboard.run_id('old.json')}&new={dashboard.run_id('new.json')}"


def test_another_tools_files_are_compared_by_their_dates_and_memory_is_not_called_time(visit, dashboard):
    page = visit(dashboard, "#/history")
    for name, day, size in (("june.json", "2024-06-01", 300e6), ("may.json", "2024-05-01", 100e6)):
        metadata = {"name": "heap", "unit": "byte", "date": f"{day} 12:00:00"}
        document = {
            "version": "1.0",
            "metadata": metadata,
            "benchmarks": [{"runs": [{"values": [size]}] * 5}],
        }
        upload = {"name": name, "mimeType": "application/json", "buffer": json.dumps(document).encode()}
        page.locator("input[type=file]").set_input_files(upload)
        row = page.locator(".run-list li").filter(has_text=name)
        expect(row).to_contain_text(day)
        expect(row.get_by_role("checkbox")).to_be_checked()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#old option:checked")).to_contain_text("may.json")
    expect(page.locator(".viewer")).to_contain_text("0 better, 1 worse")
    expect(page.locator(".viewer")).to_contain_text("3.00×")
    for word in ("time", "slower", "faster"):
        assert word not in page.locator("main").inner_text().lower()

    page.get_by_label("Threshold").fill("1e200")
    page.keyboard.press("Enter")
    expect(page.locator(".viewer")).to_contain_text("threshold of 1e+200%: 0 better, 0 worse, 1 same")
    page.locator(".viewer").get_by_role("button", name="History").click()
    expect(page.locator(".viewer")).to_contain_text("In memory, since 2024-05-01 12:00")


def test_history_follows_its_rows_measurement_through_every_run_of_its_file(visit, dashboard):
    for day in range(310):
        text = to_json(epochs(day, {"first epoch": 2 if day else 8}))
        (dashboard.runs / f"day-{day}.json").write_text(text)
    save(epochs(400, {"first epoch": 1}, file="namesake.py"), dashboard.runs / "namesake.json")
    old, new = (epochs(day, {"later epochs": 0.5, "first epoch": 2}) for day in (310, 311))
    page = visit(dashboard, comparison(dashboard, old, new))
    page.get_by_role("row").filter(has_text="first epoch").get_by_role("button", name="History").click()
    viewer = page.locator(".viewer")
    expect(viewer).to_contain_text("312 runs")
    expect(viewer).to_contain_text("Time: first epoch")
    expect(viewer).to_contain_text("0.250×")
    page.get_by_label("Measurement").select_option("later epochs")
    expect(viewer).to_contain_text("310 runs without “later epochs”")


def test_a_history_has_each_clones_runs_from_before_git_was_recorded(visit, dashboard):
    places = [
        ("/one", None),
        ("/one", "a1"),
        ("/two", None),
        ("/two", "a1"),
        ("/one", "b2"),
        ("/three", None),
    ]
    for day, (folder, first_commit) in enumerate(places):
        project = Project(name="app", folder=folder, first_commit=first_commit)
        run = epochs(day, {"time": 1}).model_copy(update={"project": project})
        save(run, dashboard.runs / f"day-{day}.json")
    page = visit(dashboard, f"#/run?id={dashboard.run_id('day-3.json')}")
    page.locator(".viewer").get_by_role("button", name="History").click()
    runs = page.locator(".viewer tbody tr")
    expect(page.locator(".viewer")).to_contain_text("4 runs")
    expect(runs).to_contain_text([f"day-{day}.json" for day in (3, 2, 1, 0)])


def test_steps_are_reached_from_the_history_and_lead_to_their_case(visit, dashboard):
    for day in range(12):
        commit = Commit(id=f"{day:02}" * 20, depth=2 * day + 1, branch="main")
        run = epochs(-day, {"load": 1, "fit": 3 if day >= 7 else 2}).model_copy(update={"commit": commit})
        save(run, dashboard.runs / f"day-{day}.json")
    page = visit(dashboard, "#/history")
    page.get_by_role("link", name="Over commits").click()
    viewer = page.locator(".viewer")
    expect(viewer.locator("tbody tr")).to_contain_text(
        ["train (fit)1.50× (slower)0606060..0707070", "train (load)"]
    )
    expect(viewer.locator(".annotation-text")).to_have_text("1.50×")
    viewer.get_by_role("button", name="History").first.click()
    expect(viewer.locator("[data-section=steps]")).to_contain_text("2.00 s → 3.00 s")
    expect(viewer).to_contain_text("headrace bisect bench.py --good 060606060606 --bad 070707070707")


def test_a_page_follows_its_file_into_git_and_has_other_clones_runs_of_version_1(serve, tmp_path):
    (tmp_path / "bench.py").write_text(BENCH.replace("count", "train"))
    own = serve("bench.py", folder=tmp_path, suites=False)

    def pages_after_saving(name, **project):
        clone = Project(name="app", folder="/clone", **project)
        save(epochs(0, {"time": 1}).model_copy(update={"project": clone}), own.runs / name)
        return [run["pages"] for run in own.api.get("/api/runs").json()["runs"]]

    assert pages_after_saving("version-1.json") == [[]]
    for words in (["init"], ["remote", "add", "origin", "https://example.org/app"]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True, capture_output=True)
    assert pages_after_saving("version-2.json", remote="example.org/app") == [["bench.py"]] * 2


def test_a_comparison_over_other_data_says_so_above_its_figures(visit, dashboard):
    page = visit(dashboard, comparison(dashboard, epochs(1, {"time": 1}), epochs(2, {"time": 2}, digest="b")))
    expect(page.get_by_text("The runs read different data: /images.")).to_be_in_viewport()


def test_a_comparisons_advice_names_no_flag_that_the_page_has_a_control_for(visit, dashboard):
    old, new = epochs(1, {"time": 1}), epochs(2, {"time": 1})
    request = Request(target="bench.py", rounds=2, quick=True, timeout=60)
    page = visit(
        dashboard, comparison(dashboard, old, new.model_copy(update={"request": request})), refusals=[422]
    )
    viewer = page.locator(".viewer")
    expect(viewer).to_contain_text("The new run is unfinished; resume it.")
    assert "--" not in viewer.inner_text()
    page.get_by_label("Threshold").fill("absent=5%")
    page.keyboard.press("Enter")
    expect(viewer).to_contain_text("Threshold: no benchmark matches 'absent'")


def test_resuming_is_refused_for_a_held_run_or_other_data_and_works_from_another_folder(
    visit, dashboard, tmp_path
):
    (tmp_path / "images").mkdir()
    (image := tmp_path / "images/a.jpg").write_text("cat")
    path = dashboard.record("cancelled.json", dashboard.folder / "bench.py", "--data=images", folder=tmp_path)
    begun = hr.load(path)
    save(begun.model_copy(update={"request": begun.request.model_copy(update={"rounds": 2})}), path)
    page = visit(dashboard, "#/history", refusals=[422])
    resume = page.get_by_role("button", name="Resume")
    expect(resume).to_be_visible()

    with claimed(path):  # As the job of a second server on the same runs folder does.
        resume.click()
        expect(page.get_by_role("alert")).to_contain_text("still being written")
    image.write_text("dog")
    page.reload()
    resume.click()
    expect(page.locator("main")).to_contain_text("images has changed since the run began")
    assert len(hr.load(path).cases[0].trials) == 1

    image.write_text("cat")
    job = dashboard.api.post(f"/api/runs/{dashboard.run_id(path.name)}/resume").json()
    assert dashboard.wait_for(job)["state"] == "done"
    assert [trial.status for trial in hr.load(path).cases[0].trials] == ["ok", "ok"]
