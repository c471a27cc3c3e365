import os
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

import httpx
import pytest


class Dashboard:
    """A real `headrace serve`."""

    def __init__(self, files, runs):
        command = [sys.executable, "-m", "headrace", "serve", *files, "--port", "0", "--runs", runs]
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # Or each job compiles the package anew.
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        self.url, self.runs, self.pid = self.process.stdout.readline().strip(), runs, self.process.pid
        self.token, self.origin = self.url.partition("token=")[2], f"http://{urlsplit(self.url).netloc}"
        headers = {"Authorization": f"Bearer {self.token}"}
        self.api = httpx.Client(base_url=self.origin, headers=headers, timeout=60, trust_env=False)

    def wait_for(self, job, condition=lambda job: job["state"] in ("done", "failed", "cancelled")):
        deadline, query = time.monotonic() + 90, {}
        while time.monotonic() < deadline:
            listing = self.api.get("/api/jobs", params=query).json()
            if condition(found := next(each for each in listing["jobs"] if each["id"] == job["id"])):
                return found
            query = {"after": listing["version"]}
        raise TimeoutError(found)

    def stop(self):
        self.api.close()
        self.process.send_signal(signal.SIGTERM)
        self.process.communicate(timeout=30)


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Starts servers, each with a runs folder of its own unless it is given one."""
    started = []

    def start(*files, runs=None):
        started.append(Dashboard(files, runs or tmp_path_factory.mktemp("runs")))
        return started[-1]

    yield start
    for dashboard in started:
        if dashboard.process.poll() is None:
            dashboard.stop()


@pytest.fixture(scope="session")
def tab(browser):
    """One for all tests, since a new one takes seconds of CPU to compile Plotly and find its fonts."""
    page = browser.new_page(reduced_motion="reduce")
    yield page
    page.close()


@pytest.fixture
def visit(tab):
    """Opens a dashboard with nothing stored. A console error or a request to elsewhere fails the test."""
    listeners, faults = {}, []

    def open_page(dashboard, address="", *, url=None, refusals=(), viewport=None):
        """`refusals` are the statuses and network errors that the test provokes, which Chromium logs."""

        def on_console(message):
            if message.type == "error" and not any(str(code) in message.text for code in refusals):
                faults.append(message.text)

        def on_request(request):
            if not request.url.removeprefix("blob:").startswith((f"{dashboard.origin}/", "data:")):
                faults.append(request.url)

        listeners.update(console=on_console, request=on_request, pageerror=lambda error: faults.append(error))
        for event, listener in listeners.items():
            tab.on(event, listener)
        tab.set_viewport_size(viewport or {"width": 1360, "height": 900})
        tab.goto((url or dashboard.url) + address)
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    if tab.url.startswith("http"):
        tab.evaluate("localStorage.clear(), sessionStorage.clear()")
    tab.goto("about:blank")
    assert not faults
