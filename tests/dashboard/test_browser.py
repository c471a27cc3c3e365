"""The dashboard in a real browser, on a user's own benchmark."""

import json
import re

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)>"
BENCHMARK = f"""
import os
import time

import headrace as hr

@hr.benchmark
def add(
    state: hr.State,
    n: int = hr.workload(100, minimum=1, help="How many numbers."),
    gate: str = hr.workload("", help="The second way waits until this file is there."),
    way: str = hr.knob("plain", {MARKUP!r}, choices=["plain", {MARKUP!r}, "absent"]),
):
    "Sums {MARKUP}"
    if gate:
        try:
            os.mkdir(gate + ".first")
        except FileExistsError:
            while not os.path.exists(gate):
                time.sleep(0.05)
    state.measure(lambda: sum(range(n)), items=n)

@add.prepare
def _unlucky(run):
    if run.cases[0]["n"] == 13:
        raise ValueError("thirteen cannot be prepared")

@add.requires
def _installed(way):
    return "run `pip install absent`" if way == "absent" else None
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("benchmark") / "adding.py"
    path.write_text(BENCHMARK)
    return path


@pytest.fixture(scope="module")
def dashboard(serve, source):
    return serve(source)


@pytest.fixture(scope="module")
def recorded(dashboard, source):
    """A run from the command line."""
    return dashboard.record("terminal.json", source, "--n", "7")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def downloaded(page, trigger):
    with page.expect_download() as download:
        trigger.click()
    assert download.value.suggested_filename.endswith((".json", ".csv"))
    return download.value.path().read_text()


def test_a_page_without_the_token_asks_for_it_and_then_offers_samples(visit, dashboard):
    page = visit(dashboard, url=f"{dashboard.origin}/?token=stale", refusals=[401])
    assert "token" not in page.url
    page.get_by_label("Address or token").fill(dashboard.url)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("add")
    expect(page.get_by_role("group", name="Way")).to_contain_text("absent: run pip install absent")

    page.get_by_role("link", name="Loader").click()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    button(page, "Load sample results").click()
    expect(page.locator(".run-title")).to_contain_text("Sample")
    expect(page.locator(".v-head")).to_contain_text(re.compile(r"cores.*20\d\d-.*headrace run loader"))
    expect(page.locator(".js-plotly-plot")).to_have_count(5)
    race = button(page, "Race of 11 contenders")
    race.press("Enter")
    expect(page.locator(".v-ranked")).to_have_count(11)
    expect(race).to_be_focused()
    for sample in dashboard.api.post("/api/samples").json()["runs"]:
        assert all(sample[fact] for fact in ("finished", "machine", "started", "command"))
        assert dashboard.api.get(f"/api/runs/{sample['id']}/view").status_code == 200


def test_the_keyboard_alone_corrects_a_field_and_runs(visit, dashboard):
    page = visit(dashboard, refusals=[422])
    number = page.get_by_role("textbox", name="N", exact=True)
    expect(number).to_have_value("100")
    for key in ("Tab", "Enter", "Tab"):  # The first stop skips the navigation.
        page.keyboard.press(key)
    page.keyboard.type("0")
    expect(number).to_have_accessible_description("got 0, expected at least 1 How many numbers.")
    expect(number).to_have_attribute("aria-invalid", "true")
    page.keyboard.press("Backspace")
    page.keyboard.type("42")
    expect(page.locator(".estimate")).to_contain_text("2 cases · 10 trials")
    expect(number).not_to_have_attribute("aria-invalid", "true")
    for key in ["Tab"] * 8 + ["Space"]:
        page.keyboard.press(key)
    expect(page.locator(".estimate")).to_contain_text("2 cases · 2 trials")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".results .v-command")).to_contain_text("--n 42 --quick")
    expect(page.locator(".job")).to_have_count(0)
    expect(page.locator(".viewer")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_a_job_survives_a_reload_and_can_be_cancelled_and_resumed(visit, dashboard, tmp_path):
    page, gate = visit(dashboard), tmp_path / "gate"
    page.get_by_label("Gate").fill(str(gate))
    page.get_by_label("Quick run").check()
    button(page, "Run").click()
    expect(page.locator(".job")).to_contain_text("1 of 2 trials")
    button(page, "Run").click()
    expect(page.locator(".job")).to_contain_text(["Running", "Queued"])

    page.reload()
    expect(page.get_by_label("Gate")).to_have_value(str(gate))
    expect(page.locator(".run-title")).to_contain_text("Running")
    expect(page.locator("#activity")).to_have_text("add 50% · 1 queued")
    for left in (1, 0):
        button(page, "Cancel").last.click()
        expect(page.locator(".job")).to_have_count(left)
    expect(page.locator(".run-title")).to_contain_text("Cancelled")

    gate.touch()
    button(page, "Resume").click()
    expect(page.locator(".run-title")).to_have_text("Latest run")
    expect(page.locator(".viewer")).to_contain_text("plain")
    expect(page.locator(".viewer")).to_contain_text(MARKUP)


def test_a_failed_job_and_a_lost_server_are_explained(visit, serve, source):
    dashboard = serve(source, suites=False)
    page = visit(dashboard, refusals=["net::ERR_", 503])
    page.get_by_role("textbox", name="N", exact=True).fill("13")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("thirteen cannot be prepared")
    dashboard.stop()
    expect(button(page, "Reconnect")).to_be_visible()


def test_an_upload_is_compared_with_a_run_from_the_command_line(visit, dashboard, recorded):
    page = visit(dashboard, "#/history", refusals=[422])
    rows, chooser = page.locator(".run-list li"), page.locator("input[type=file]")
    chooser.set_input_files({"name": "notes.txt", "mimeType": "text/plain", "buffer": b"no results"})
    expect(page.get_by_role("alert")).to_contain_text("notes.txt")
    button(page, "Dismiss").click()
    chooser.set_input_files({"name": MARKUP, "mimeType": "application/json", "buffer": recorded.read_bytes()})
    expect(rows.filter(has_text=MARKUP).get_by_role("checkbox")).to_be_checked()
    expect(page.locator("main img")).to_have_count(0)
    expect(button(page, "Compare")).to_be_disabled()

    page.get_by_label("Filter runs").fill("terminal.json")
    rows = rows.filter(has_not_text="Uploaded")
    expect(rows).to_have_count(1)
    assert json.loads(downloaded(page, button(rows, "Download JSON"))) == json.loads(recorded.read_text())
    rows.get_by_role("checkbox").check()
    button(page, "Compare").click()
    expect(page.locator(".viewer")).to_contain_text("plain")
    compared = json.loads(downloaded(page, button(page, "Download JSON")))
    assert [row["ratio"] for row in compared["rows"]] == [1, 1]
    assert "verdict" in downloaded(page, button(page, "Download CSV")).splitlines()[0]

    page.get_by_label("Threshold").fill("lots")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("lots")


def test_a_case_is_followed_over_time_on_a_phone_in_the_dark(visit, dashboard, recorded):
    page = visit(dashboard, "#/history", viewport={"width": 390, "height": 800})
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    button(page, "Dark theme").click()
    page.reload()
    expect(button(page, "Dark theme")).to_have_attribute("aria-pressed", "true")
    assert page.evaluate(background) != light

    row = page.locator(".run-list li", has_text="--n 7").first
    for link in (row.get_by_role("link"), button(page, "History").first):
        expect(link).to_be_visible()
        page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
        link.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("A case over time")
    expect(page.locator(".viewer .js-plotly-plot").first).to_be_visible()
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
