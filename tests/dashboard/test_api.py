"""The server, over HTTP."""

import csv
import gzip
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import pytest

import headrace as hr

SAMPLE = Path(__file__).parents[1] / "results/version-1.json"
BENCH = """
import os, pathlib, subprocess, time
import headrace as hr

@hr.benchmark
def add(
    state: hr.State,
    n: int = hr.workload(10, minimum=1),
    shape: tuple[int, int] = hr.workload((1, 2)),
    rounds: str = hr.knob("a,b"),
    k: int = hr.knob(1),
):
    state.one_pass(range(n))

def stall(flag, phase):
    "If the flag is named after this phase."
    if flag.name == phase and not flag.with_suffix(".go").exists():
        flag.with_suffix(".new").write_text(f"{os.getpid()} {subprocess.Popen(['sleep', '100']).pid}")
        flag.with_suffix(".new").replace(flag)
        time.sleep(100)

@hr.benchmark
def hang(state: hr.State, flag: pathlib.Path = hr.workload()):
    stall(flag, "trial")
    state.one_pass(range(3))

@hang.validate
def _planning(flag):
    if flag.with_suffix(".quoted").exists():  # The first plan is the server's, before there is a job.
        stall(flag, "planning")
    flag.with_suffix(".quoted").touch()

@hang.prepare
def _preparing(run):
    stall(run.cases[0]["flag"], "preparing")
"""


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    (path := tmp_path_factory.mktemp("bench") / "my bench.py").write_text(BENCH)
    return path


@pytest.fixture(scope="module")
def server(serve, bench):
    return serve(bench)


def order(bench, name="add", **axes):
    return {"benchmark": f"{bench}::{name}", "axes": axes, "rounds": 1}


def hanging(server, bench, flag):
    """A job that has started, and its processes."""
    job = server.api.post("/api/jobs", json=order(bench, "hang", flag=[str(flag)])).json()
    return job, stalled(flag)


def stalled(flag):
    deadline = time.monotonic() + 60
    while not flag.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    processes = [psutil.Process(int(pid)) for pid in flag.read_text().split()]
    flag.unlink()
    return processes


def survivors(processes):
    return [p for p in psutil.wait_procs(processes, timeout=20)[1] if p.status() != psutil.STATUS_ZOMBIE]


def test_a_files_axes_come_as_flag_text(server, bench):
    found = {each["id"]: each for each in server.api.get("/api/benchmarks").json()["benchmarks"]}
    assert {"loader", "conv", "storage", "pipeline", "transforms", f"{bench}::hang"} < found.keys()
    assert [axis["texts"] for axis in found[f"{bench}::add"]["axes"]] == [["10"], ["1,2"], ["a\\,b"], ["1"]]


def test_workers_sets_a_suites_parallelism_as_on_the_command_line(server):
    asked = {"benchmark": "conv", "axes": {"workers": ["1,2"], "library": ["headrace"]}}
    assert server.api.post("/api/plan", json=asked).json()["values"]["threads"] == ["1", "2"]


def test_a_job_runs_and_its_command_repeats_it(server, bench, tmp_path):
    asked = order(bench, n=["1", "2"], k=["5", "-6"], shape=["3,4"], rounds=["x\\,y z"])
    asked["one_at_a_time"] = ["n", "k"]
    plan = server.api.post("/api/plan", json=asked).json()
    assert (plan["cases"], plan["trials"], plan["rough"], plan["values"]["k"]) == (3, 3, True, ["5", "-6"])
    job = server.wait_for(server.api.post("/api/jobs", json=asked).json())
    assert (job["state"], job["done"], job["command"]) == ("done", 3, plan["command"])
    (tmp_path / "got.json").write_bytes(server.api.get(f"/api/runs/{job['run']}/download").content)
    words = [*shlex.split(job["command"]), "-o", server.runs / "typed.json"]
    subprocess.run([sys.executable, "-m", *words], check=True, capture_output=True)
    served, typed = hr.load(tmp_path / "got.json"), hr.load(server.runs / "typed.json")
    assert [(c.params["n"], c.params["k"]) for c in served.cases] == [(1, 5), (1, -6), (2, 5)]
    assert [case.params for case in typed.cases] == [case.params for case in served.cases]
    ids = {run["name"]: run["id"] for run in server.api.get("/api/runs").json()["runs"]}
    compared = server.api.get(
        "/api/compare", params={"old": job["run"], "new": ids["typed.json"], "format": "json"}
    )
    assert len(compared.json()["rows"]) == 3
    table = server.api.get(f"/api/runs/{job['run']}/download?format=csv").text
    assert len(list(csv.DictReader(table.splitlines()))) == 3


@pytest.mark.parametrize(
    ("change", "field", "message"),
    [
        ({"axes": {"n": ["0"]}}, "axes.n", "got 0, expected at least 1"),
        ({"axes": {"env": ["A=b"]}}, "", "no such axis"),
        ({"rounds": 0}, "rounds", "greater than or equal to 1"),
        ({"output": "elsewhere.json"}, "output", "not permitted"),
        ({"one_at_a_time": ["m"]}, "", "expected axes among"),
        ({"benchmark": __file__}, "", "no such benchmark here"),
    ],
)
def test_an_error_names_its_field(server, bench, change, field, message):
    answer = server.api.post("/api/jobs", json=order(bench) | change)
    assert answer.status_code == 422
    assert message in answer.json()["errors"][field]


def test_jobs_wait_their_turn_and_cancel_ends_every_process(server, bench, tmp_path):
    job, processes = hanging(server, bench, tmp_path / "trial")
    answers = [server.api.post("/api/jobs", json=order(bench)) for _ in range(17)]
    assert [answer.status_code for answer in answers] == [201] * 16 + [429]
    assert {server.api.delete(f"/api/jobs/{a.json()['id']}").json()["state"] for a in answers[:-1]} == {
        "cancelled"
    }
    server.api.delete(f"/api/jobs/{job['id']}")
    job = server.wait_for(job)
    assert (job["state"], survivors(processes)) == ("cancelled", [])
    (tmp_path / "trial.go").touch()
    resumed = server.wait_for(server.api.post(f"/api/runs/{job['run']}/resume").json())
    assert (resumed["state"], resumed["run"]) == ("done", job["run"])
    assert server.api.post(f"/api/runs/{job['run']}/resume").status_code == 422


@pytest.mark.parametrize("phase", ["planning", "preparing"])
def test_cancel_ends_every_process_before_the_first_trial_too(server, bench, tmp_path, phase):
    job, processes = hanging(server, bench, tmp_path / phase)
    server.api.delete(f"/api/jobs/{job['id']}")
    job = server.wait_for(job)
    assert (job["state"], job["run"], survivors(processes)) == ("cancelled", None, [])


def test_trials_end_with_the_server_and_runs_survive_it(serve, bench, tmp_path):
    first = serve(bench)
    job, processes = hanging(first, bench, tmp_path / "trial")
    first.process.kill()
    assert survivors([*processes, psutil.Process(first.pid)]) == []
    second = serve(bench, runs=first.runs)
    (run,) = second.api.get("/api/runs").json()["runs"]
    assert (run["finished"], run["resumable"], run["command"]) == (False, True, job["command"])
    assert second.token != first.token
    second.api.post(f"/api/runs/{run['id']}/resume")
    processes = stalled(tmp_path / "trial")
    second.process.terminate()
    assert survivors([*processes, psutil.Process(second.pid)]) == []


@pytest.mark.parametrize(
    ("name", "target"), [("other.json", "/other.py"), ("run-{pid}.json", "{bench}::add")]
)
def test_a_run_of_another_file_or_of_a_live_process_is_not_resumed(server, bench, name, target):
    run, name = json.loads(SAMPLE.read_text()), name.format(pid=server.pid)
    run["request"] |= {"target": target.format(bench=bench), "rounds": 99}
    run["benchmarks"] = {"add": {}}
    (server.runs / name).write_text(json.dumps(run))
    (entry,) = [each for each in server.api.get("/api/runs").json()["runs"] if each["name"] == name]
    assert not entry["resumable"]
    assert server.api.post(f"/api/runs/{entry['id']}/resume").status_code == 422


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "rebound.invalid"}, 403),
        ({"Host": "127.0.0.1.rebound.invalid:80"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
    ],
)
def test_token_host_and_origin_are_checked(server, headers, status):
    assert server.api.get("/api/runs", headers=headers).status_code == status
    assert server.api.post("/api/samples", headers=headers).status_code == status


def test_it_listens_on_loopback_and_takes_the_token_from_the_url(server):
    sockets = psutil.Process(server.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
    assert httpx.get(server.url.replace("/?", "/api/jobs?"), trust_env=False).status_code == 200


def test_no_file_outside_the_runs_is_served(server, tmp_path):
    (server.runs / "link.json").symlink_to(shutil.copy(SAMPLE, tmp_path))
    assert "link.json" not in server.api.get("/api/runs").text
    for path in (
        "/api/runs/link.json/download",
        "/api/runs/..%2Fx/view",
        "/static/%2e%2e/server.py",
        "/view/..%2Fhtml.py",
    ):
        assert server.api.get(path).status_code == 404


def test_an_upload_is_kept_under_a_harmless_name_and_never_resumed(server, bench):
    run = json.loads(SAMPLE.read_text())
    run["request"] |= {"target": f"{bench}::add", "rounds": 10**12}  # Too many to list.
    entry = server.api.post(
        "/api/uploads", params={"name": "../../<b>é\0.json"}, content=gzip.compress(json.dumps(run).encode())
    ).json()
    assert (entry["name"], entry["kind"], entry["resumable"]) == ("<b>é\0.json", "upload", False)
    assert server.api.post(f"/api/runs/{entry['id']}/resume").status_code == 422
    assert server.api.get(f"/api/runs/{entry['id']}/view").status_code == 200


def test_bad_uploads_are_refused_and_leave_nothing(server):
    before = set(server.runs.rglob("*"))
    answer = server.api.post("/api/uploads?name=notes.txt", content=b"hello")
    assert (answer.status_code, answer.json()["errors"][""].partition(":")[0]) == (422, "notes.txt")
    assert server.api.post("/api/uploads", content=(bytes(1 << 20) for _ in range(65))).status_code == 413
    vast = gzip.compress(b" " * (1 << 20)) * 65
    for content, cause in ((vast, "once unpacked"), (gzip.compress(vast), "twice"), (vast[:99], "cut off")):
        assert cause in server.api.post("/api/uploads", content=content).json()["errors"][""]
    assert set(server.runs.rglob("*")) - before <= {server.runs / "uploads"}


def test_a_damaged_file_is_listed_with_its_cause(server):
    (server.runs / os.fsdecode(b"cut\xff.json")).write_text(SAMPLE.read_text()[:100])
    (entry,) = [run for run in server.api.get("/api/runs").json()["runs"] if run["error"]]
    assert entry["error"].startswith(entry["name"])
    assert server.api.get(f"/api/runs/{entry['id']}/view").status_code == 422


def test_a_busy_port_or_a_missing_file_is_one_message():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        for words, message in (
            (["--port", str(busy.getsockname()[1])], "in use"),
            (["no.py"], "no such file"),
        ):
            command = [sys.executable, "-m", "headrace", "serve", *words]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (2, 1, True)
