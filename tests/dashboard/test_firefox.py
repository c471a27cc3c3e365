"""The main flow in Firefox, over its own protocol, Marionette. Playwright cannot drive the ESR release."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import closing
from itertools import takewhile

import pytest

import headrace as hr

BENCHMARK = """
import headrace as hr

@hr.benchmark
def add(state: hr.State, n: int = hr.workload(100), way: str = hr.knob("left", "right")):
    state.one_pass(range(n))
"""
PREFERENCES = {
    "marionette.port": 0,
    "browser.download.folderList": 2,  # Which means `browser.download.dir`.
    "browser.download.alwaysOpenPanel": False,
    # Fewer processes to start.
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.startup.page": 0,
    "browser.startup.homepage_override.mstone": "ignore",
    # No traffic of its own.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


class Marionette:
    """WebDriver's commands. Each message is its length, a colon and JSON."""

    def __init__(self, port):
        with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()  # A greeting.
        self.call("NewSession", timeouts={"implicit": 60_000})

    def receive(self):
        length = b"".join(takewhile(bytes.isdigit, iter(lambda: self.stream.read(1), b"")))
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error["message"]
        return result.get("value")

    def find(self, xpath):
        """Waits for an element, and gives its id."""
        (element,) = self.call("FindElement", using="xpath", value=xpath).values()
        return element

    def click(self, xpath):
        self.call("ElementClick", id=self.find(xpath))

    def type(self, xpath, text):
        self.call("ElementSendKeys", id=self.find(xpath), text=text)


def wait_for_text(path):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.05)
    return path.read_text()


@pytest.fixture
def firefox(tmp_path):
    """Downloads into `tmp_path`."""
    program = shutil.which("firefox-esr") or pytest.skip("firefox-esr is not installed")
    (profile := tmp_path / "profile").mkdir()
    preferences = PREFERENCES | {"browser.download.dir": str(tmp_path)}
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()]
    (profile / "user.js").write_text("".join(lines))
    environment = os.environ | {"HOME": str(profile), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env=environment) as process:
        try:
            client = Marionette(int(wait_for_text(profile / "MarionetteActivePort")))
            with closing(client.stream):
                yield client
        finally:
            process.terminate()


def test_a_benchmark_is_run_drawn_downloaded_uploaded_and_compared(firefox, serve, tmp_path):
    (tmp_path / "bench.py").write_text(BENCHMARK)
    dashboard = serve(tmp_path / "bench.py", suites=False)
    firefox.call("Navigate", url=dashboard.url)
    firefox.type("//input[@id=//label[.='N']/@for]", "7")
    firefox.click("//label[contains(., 'Quick run')]")
    firefox.click("//button[.='Run']")
    firefox.find("//section[@aria-label='Jobs'][@hidden]/..//*[@class='points']/*[@class='point'][2]")

    firefox.click("//button[@aria-label='Download JSON']")
    (run,) = dashboard.runs.glob("*.json")
    wait_for_text(saved := tmp_path / run.name)
    assert [(case.workload, len(case.trials)) for case in hr.load(saved).cases] == [({"n": 1007}, 1)] * 2

    firefox.click("//nav/a[.='History']")
    firefox.click("//label[@class='run-pick']")
    firefox.type("//input[@type='file']", str(saved))
    firefox.click("//button[.='Compare'][not(@disabled)]")
    firefox.find("//*[@data-kind='comparison']//tr[contains(., 'right')]")
