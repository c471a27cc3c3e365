"""Real servers, and one browser tab that visits them."""

import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

import httpx
import pytest

WITHOUT_SUITES = "from headrace._suites import SUITES; SUITES.clear(); import headrace.__main__"


class Dashboard:
    """A real `headrace serve`."""

    def __init__(self, arguments, runs, folder, suites):
        program = ["-m", "headrace"] if suites else ["-c", WITHOUT_SUITES]
        command = [sys.executable, *program, "serve", *arguments, "--port", "0", "--runs", runs]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder)
        self.url, self.pid = self.process.stdout.readline().strip(), self.process.pid
        assert self.url, f"the server ended at its start, with status {self.process.wait()}: see its stderr"
        self.runs, self.folder = runs, folder
        self.token, self.origin = self.url.partition("token=")[2], f"http://{urlsplit(self.url).netloc}"
        headers = {"Authorization": f"Bearer {self.token}"}
        self.api = httpx.Client(base_url=self.origin, headers=headers, timeout=60, trust_env=False)

    def record(self, name, *arguments, folder=None):
        """Runs `headrace run ARGUMENTS --quick` into the runs folder, and returns the file."""
        path = self.runs / name
        command = [sys.executable, "-m", "headrace", "run", *arguments, "--quick", "-o", path]
        subprocess.run(command, check=True, capture_output=True, cwd=folder or self.folder)
        return path

    def run_id(self, name):
        """The id of the listed file with this name."""
        (run,) = [run for run in self.api.get("/api/runs").json()["runs"] if run["name"] == name]
        return run["id"]

    def start(self, benchmark, **axes):
        """Queues a quick run, with a list of texts for each axis, and returns its job."""
        answer = self.api.post("/api/jobs", json={"benchmark": str(benchmark), "axes": axes, "quick": True})
        assert answer.status_code == 201, answer.text
        return answer.json()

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
    """Starts servers in `folder`, each with a runs folder of its own unless it is given one.

    One with `suites=False` offers only its files, and starts in half the time.
    """
    started = []

    def start(*arguments, runs=None, folder=None, suites=True):
        started.append(Dashboard(arguments, runs or tmp_path_factory.mktemp("runs"), folder, suites))
        return started[-1]

    yield start
    for dashboard in started:
        if dashboard.process.poll() is None:
            dashboard.stop()


@pytest.fixture(scope="session")
def tab(browser):
    """One for all tests, since a new one takes seconds of CPU to compile Plotly and find its fonts."""
    pytest.importorskip("playwright.sync_api").expect.set_options(timeout=30_000)
    page = browser.new_page(reduced_motion="reduce", timezone_id="Asia/Tokyo", locale="en-US")
    yield page
    page.close()


@pytest.fixture
def visit(tab):
    """Opens a dashboard with nothing stored. A console error or a request to elsewhere fails the test."""
    origins, expected, faults = ["data:"], [], []

    def on_console(message):
        if message.type == "error" and not any(str(code) in message.text for code in expected):
            faults.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith(tuple(origins)):
            faults.append(request.url)

    def open_page(dashboard, address="", *, url=None, refusals=(), viewport=None):
        """`refusals` are the statuses and network errors that the test provokes, which Chromium logs."""
        origins.append(f"{dashboard.origin}/")
        expected.extend(refusals)
        tab.set_viewport_size(viewport or {"width": 1360, "height": 900})
        tab.goto((url or dashboard.url) + address)
        return tab

    listeners = {
        "console": on_console,
        "request": on_request,
        "pageerror": lambda error: faults.append(error),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    if tab.url.startswith("http"):
        tab.evaluate("localStorage.clear(), sessionStorage.clear()")
    tab.goto("about:blank")
    assert not faults
