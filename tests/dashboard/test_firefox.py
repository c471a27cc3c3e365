"""The main flow in Firefox, which Playwright drives by WebDriver BiDi."""

import json
import os
import shutil

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

BENCHMARK = """
import headrace as hr

@hr.benchmark
def add(state: hr.State, n: int = hr.workload(100), way: str = hr.knob("left", "right")):
    state.one_pass(range(n))
"""
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "dom.push.connection.enabled": False,
    "browser.region.network.url": "",
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


@pytest.fixture
def page(playwright):
    firefox = shutil.which("firefox-esr") or pytest.skip("firefox-esr is not installed")
    browser = playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=firefox,
        firefox_user_prefs=OFFLINE,
        env=os.environ | {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
    )
    yield browser.new_page()
    browser.close()


def test_a_benchmark_is_run_drawn_downloaded_uploaded_and_compared(page, serve, tmp_path):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    (tmp_path / "bench.py").write_text(BENCHMARK)
    dashboard, faults = serve(tmp_path / "bench.py", suites=False), []
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(dashboard.url)
    page.get_by_role("textbox", name="N", exact=True).fill("42")
    page.get_by_label("Quick run").check()
    press("Run")
    expect(page.locator(".js-plotly-plot .bars .point")).to_have_count(2)
    expect(page.locator(".job")).to_have_count(0)
    with page.expect_download() as download:
        press("Download JSON")
    download.value.save_as(saved := tmp_path / "saved.json")
    assert [case["workload"] for case in json.loads(saved.read_text())["cases"]] == [{"n": 42}] * 2

    page.get_by_role("link", name="History").click()
    page.get_by_role("checkbox").check()
    page.locator("input[type=file]").set_input_files(saved)
    press("Compare")
    expect(page.locator(".viewer tbody tr")).to_have_count(2)
    assert not faults
