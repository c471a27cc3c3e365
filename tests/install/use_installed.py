"""Uses an installed Headrace as a new user would. Run it with the Python of a clean environment.

It needs only the core dependencies, and so is no pytest file. `clean_installs.py` and cibuildwheel call it.
"""

import json
import os
import re
import subprocess
import sysconfig
import tempfile
import time
import unittest
import urllib.request
from importlib import metadata
from pathlib import Path

import numpy as np

import headrace as hr

SOURCE = Path(__file__).parents[2] / "src/headrace"
COMMAND = Path(sysconfig.get_path("scripts"), "headrace")
PLOTLY_BYTES = 1_000_000  # At least.
JOB_SECONDS = 300


def setUpModule():
    folder = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    os.environ.update(HEADRACE_RUNS=f"{folder}/runs", XDG_CACHE_HOME=f"{folder}/cache")
    os.chdir(folder)


def headrace(*arguments):
    return subprocess.check_output([COMMAND, *arguments], text=True)


class Package(unittest.TestCase):
    def test_it_is_the_installed_copy(self):
        assert Path(hr.__file__).is_relative_to(sysconfig.get_path("platlib")), hr.__file__

    def test_every_public_name_imports_without_the_extras(self):
        for module in (hr, hr.transforms):
            assert all(getattr(module, name) for name in module.__all__)

    def test_the_program_that_starts_commands_is_installed(self):
        [row] = json.loads(headrace("run", "command", "--cmd", "/bin/true", "--quick", "--format", "json"))
        assert row["status"] == "ok", row

    def test_conv2d_agrees_with_numpy(self):
        random = np.random.default_rng(0)
        images, weight = (random.standard_normal(s, np.float32) for s in [(2, 19, 20, 23), (21, 19, 3, 3)])
        padded = np.pad(images.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3))
        expected = np.einsum("nchwyx,fcyx->nfhw", windows, weight)
        for algorithm in ("auto", "direct", "wt-4x4", "wt-6x6", "wt-8x8", "ft-8x8", "ft-16x16"):
            output = hr.conv2d(images, weight, padding=1, algorithm=algorithm)
            np.testing.assert_allclose(output, expected, 0, 1e-4 * abs(expected).max(), err_msg=algorithm)


class LoaderRace(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        rows = json.loads(headrace("run", "loader", "--quick", "--format", "json", "-o", "race.json"))
        cls.rows = {row["params"]["library"]: row for row in rows if row["headline"] or not row["seconds"]}

    def test_the_core_contenders_run_and_the_rivals_are_skipped(self):
        statuses = {library: row["status"] for library, row in self.rows.items()}
        core = [statuses.pop(name) for name in ("headrace", "headrace-pixel-cache", "pillow")]
        assert core == ["ok"] * 3, self.rows
        assert set(statuses.values()) == {"skipped"}, statuses

    def test_a_missing_rival_has_an_install_command_that_needs_no_checkout(self):
        known = {re.match(r"[\w-]+", requirement)[0] for requirement in metadata.requires("headrace")}
        for library in ("pytorch", "torchvision", "tensorflow", "dali", "spdl", "turboloader"):
            reason = self.rows[library]["reason"]
            commands = [names.split() for names in re.findall(r"pip install ([\w -]+)`", reason)]
            assert any(set(names) <= known for names in commands), reason

    def test_the_library_for_a_simulated_latency_is_installed(self):
        flags = "--quick", "--samples=8", "--library=pillow", "--simulated-latency-ms=1"
        headrace("run", "loader", *flags, "-o", "latency.json")
        row = hr.load("latency.json").rows()[0]
        assert row["metrics"]["delayed_opens_per_image"] == 1, row

    def test_its_report_holds_the_results_and_plotly(self):
        headrace("report", "race.json", "-o", "report.html")
        page = Path("report.html").read_text()
        results = json.loads(re.search(r'id="results">(.*?)</script>', page)[1])
        assert "pillow" in json.dumps(results["files"][0]["views"])
        assert len(page) > PLOTLY_BYTES


class Dashboard(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        command = [COMMAND, "serve", "--port", "0"]
        server = cls.enterClassContext(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        cls.addClassCleanup(server.terminate)
        cls.origin, cls.token = server.stdout.readline().strip().split("/?token=")

    def fetch(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        without_proxies = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxies.open(
            urllib.request.Request(self.origin + path, data, headers), timeout=120
        ) as reply:
            return reply.read()

    def api(self, path, body=None):
        return json.loads(self.fetch(f"/api/{path}", body))

    def test_it_serves_the_page_and_every_static_file_of_the_source(self):
        assert self.fetch("/") == (SOURCE / "_dashboard/static/index.html").read_bytes()
        for address, folder in [
            ("static", SOURCE / "_dashboard/static"),
            ("view", SOURCE / "_report/static"),
        ]:
            files = [path for path in folder.rglob("*") if path.is_file()]
            assert files, folder
            for path in files:
                assert self.fetch(f"/{address}/{path.relative_to(folder)}") == path.read_bytes(), path

    def test_it_serves_plotly(self):
        script = self.fetch("/plotly.min.js")
        assert b"plotly.js" in script[:200]
        assert len(script) > PLOTLY_BYTES

    def test_it_offers_the_suites(self):
        offered = self.api("benchmarks")
        assert not offered["problems"], offered["problems"]
        names = {each["name"] for each in offered["benchmarks"]}
        assert names >= {"conv", "loader", "model", "pipeline", "storage", "transforms"}, names

    def test_it_shows_every_sample(self):
        runs = self.api("samples", {})["runs"]
        assert len(runs) == len(list(SOURCE.glob("_suites/*/samples/*.json.gz"))) > 0
        for run in runs:
            assert not run["error"], run
            assert self.api(f"runs/{run['id']}/view")

    def test_it_runs_a_job(self):
        axes = {"library": ["headrace"], "samples": ["64"]}
        job = self.api("jobs", {"benchmark": "loader", "axes": axes, "quick": True})
        deadline, query = time.monotonic() + JOB_SECONDS, ""
        while job["state"] in ("queued", "running") and time.monotonic() < deadline:
            listing = self.api(f"jobs{query}")
            (job,), query = listing["jobs"], f"?after={listing['version']}"
        assert job["state"] == "done", job
        Path("job.json").write_bytes(self.fetch(f"/api/runs/{job['run']}/download"))
        assert {row["status"] for row in hr.load("job.json").rows()} == {"ok"}


if __name__ == "__main__":
    unittest.main(verbosity=2)
