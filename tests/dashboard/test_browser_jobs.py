"""The queue and Resume, in a real browser."""

import shutil

import pytest

import headrace as hr

expect = pytest.importorskip("playwright.sync_api").expect

BENCHMARK = """
import pathlib, time
import headrace as hr

@hr.benchmark
def read(
    state: hr.State,
    data: pathlib.Path = hr.workload(pathlib.Path("data")),
    way: str = hr.knob("plain"),
):
    here = pathlib.Path(__file__).parent
    waits = way == "gated" or (way in ("one", "other") and (here / "begun").exists())
    if way in ("one", "other"):  # Whichever of the two comes second waits.
        (here / "begun").touch()
    while waits and not (here / "gate").exists():
        time.sleep(0.05)
    if way == "broken":
        raise ValueError("this way is broken")
    state.one_pass([file.read_bytes() for file in data.iterdir()])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("project") / "data").mkdir()
    (folder / "first").write_text("as it began")
    folder.with_name("bench.py").write_text(BENCHMARK)
    return folder.parent


@pytest.fixture(scope="module")
def dashboard(serve, folder):
    return serve("bench.py", folder=folder, suites=False)


@pytest.fixture(autouse=True)
def _clean_queue(dashboard):
    yield
    for job in reversed(dashboard.api.get("/api/jobs").json()["jobs"]):
        dashboard.api.delete(f"/api/jobs/{job['id']}")
        dashboard.wait_for(job)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_a_failure_between_two_good_jobs_stays_until_it_is_dismissed(visit, dashboard):
    *_, last = [dashboard.start("bench.py", way=[way]) for way in ("plain", "broken", "last")]
    dashboard.wait_for(last)
    page = visit(dashboard)
    expect(page.locator(".viewer")).to_contain_text("--way last")
    for link in (page.get_by_role("link", name="History"), page.get_by_role("link", name="Open")):
        expect(page.locator(".job")).to_contain_text(["this way is broken"])
        expect(page.locator("#activity")).to_have_text("1 failed")
        link.click()
    expect(page.locator(".viewer")).to_contain_text("--way broken")
    button(page, "Dismiss").click()
    expect(page.locator(".job")).to_have_count(0)
    page.reload()
    expect(page.locator(".run-title")).to_contain_text("Has failures")
    expect(page.locator(".job")).to_have_count(0)


def test_a_double_click_cancels_one_job(visit, dashboard):
    jobs = [dashboard.start("bench.py", way=["gated"]) for _ in range(3)]
    page = visit(dashboard)
    expect(page.locator(".job")).to_contain_text(["0 of 1 trial", "Queued", "Queued"])
    button(page, "Cancel").nth(1).click()
    expect(page.locator(".job")).to_have_count(2)
    expect(page.locator(".job button:hover")).to_have_text("Cancel")  # That of the third job.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(page, "Cancel").first.click()
    dashboard.wait_for(jobs[0])
    assert dashboard.wait_for(jobs[2], lambda job: job["state"] != "queued")["state"] == "running"


def test_on_a_phone_progress_and_failure_are_in_view(visit, dashboard, folder):
    page = visit(dashboard, viewport={"width": 390, "height": 600})
    page.get_by_label("Way").fill("gated, broken")
    page.get_by_label("Quick run").check()
    button(page, "Run").click()
    expect(page.locator(".job")).to_contain_text("of 2 trials")
    for place in ("scrollY", "0", "document.body.scrollHeight"):
        page.evaluate(f"scrollTo(0, {place})")
        expect(page.get_by_role("progressbar")).to_be_in_viewport(ratio=1)
    (folder / "gate").touch()
    expect(page.locator(".job-failure", has_text="this way is broken")).to_be_in_viewport(ratio=1)
    (folder / "gate").unlink()


def test_another_server_elsewhere_resumes_a_run_unless_it_is_going_or_its_data_changed(
    visit, serve, dashboard, folder, tmp_path
):
    def cancel_after_one_trial(job):
        job = dashboard.wait_for(job, lambda job: job["done"] == 1)
        dashboard.api.delete(f"/api/jobs/{job['id']}")
        return dashboard.wait_for(job)["run"]

    run = cancel_after_one_trial(dashboard.start("bench.py", data=["data"], way=["one", "other"]))
    other = serve(folder / "bench.py", runs=dashboard.runs, folder=tmp_path, suites=False)
    page = visit(other, "#/history?filter=other", refusals=[422])
    expect(button(page, "Resume")).to_be_visible()

    going = dashboard.api.post(f"/api/runs/{run}/resume").json()
    dashboard.wait_for(going, lambda job: job["run"])
    button(page, "Resume").click()
    expect(page.get_by_role("alert")).to_contain_text("is still being written")
    dashboard.api.delete(f"/api/jobs/{going['id']}")
    dashboard.wait_for(going)

    shutil.copy(folder / "data/first", folder / "data/second")
    button(page, "Resume").click()
    expect(page.locator(".job-failure")).to_contain_text("data has changed since the run began")
    assert "--resume" not in page.locator(".job-failure").inner_text()

    (folder / "data/second").unlink()
    (folder / "gate").touch()
    button(page, "Resume").click()
    expect(page.locator(".run-list li")).not_to_contain_text("Resume")
    job = other.wait_for(other.api.get("/api/jobs").json()["jobs"][-1])
    (folder / "gate").unlink()
    (tmp_path / "run.json").write_bytes(other.api.get(f"/api/runs/{run}/download").content)
    assert job["state"] == "done"
    assert [[t.status for t in case.trials] for case in hr.load(tmp_path / "run.json").cases] == [["ok"]] * 2
    expect(page.locator(".job")).to_contain_text(["has changed"])
    expect(page.get_by_role("alert")).to_contain_text("is still being written")
