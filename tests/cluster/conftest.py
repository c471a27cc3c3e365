"""A real Dask scheduler and workers on loopback. Each worker stands for a host."""

import contextlib
import io
import json
import os
import subprocess
import sys
import textwrap
import time
from unittest import mock

import pytest

from headrace._cli import main
from headrace._harness.cluster.lock import lock_file

distributed = pytest.importorskip("distributed")

# What Dask's nanny gives its workers.
DASK_SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_TRIM_THRESHOLD_": "65536",
}


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Cluster:
    def __init__(self, folder):
        self.folder, self.workers, self.hosts = folder, {}, set()
        self.file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port=0", "--dashboard-address=127.0.0.1:0")
        wait_until(lambda: self.file.exists() and self.file.read_text().rstrip().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def add(self, *names, host=None, nanny=False, cores=None, threads=1, **env):
        """Returns before they have come; see `wait`."""
        for name in names:
            self.hosts.add(self.host(host or name))
            self.workers[name] = self._start(
                "worker",
                f"--name={name}",
                f"--nthreads={threads}",
                "--dashboard-address=127.0.0.1:0",
                "--nanny" if nanny else "--no-nanny",
                env={**({} if nanny else DASK_SETTINGS), "HEADRACE_HOST": self.host(host or name), **env},
                preexec_fn=cores and (lambda: os.sched_setaffinity(0, cores)),
            )

    def have(self, *names):
        """Only these workers. Starting one is slow, so those that an earlier test left are kept."""
        for name in self.workers.keys() - set(names):
            self.kill(name)
        self.add(*(name for name in names if name not in self.workers))
        self.wait()

    def wait(self):
        """Until the scheduler knows of every worker that has come or gone."""
        wait_until(lambda: set(self.workers) == {each["name"] for each in self._known()})

    def host(self, name):
        """It includes the folder's name, so that no two clusters wait for the same lock."""
        return f"{name}.{self.folder.name}.{os.getpid()}"

    def kill(self, host):
        with self.workers.pop(host.partition(".")[0]) as process:
            process.kill()

    def is_idle(self):
        return not any(self.client.run(lambda dask_worker: len(dask_worker.state.executing)).values())

    def close(self):
        self.client.close(timeout=2)
        # Killed, since a worker that closes while its scheduler does can hang. A nanny's follows its nanny.
        for process in [*self.workers.values(), self.scheduler]:
            with process:
                process.kill()
        for host in self.hosts:
            lock_file(host).unlink(missing_ok=True)

    def _known(self):
        return self.client.scheduler_info(n_workers=-1)["workers"].values()

    def _start(self, role, *arguments, env=(), **options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host=127.0.0.1", "--no-dashboard"]
        with (self.folder / "dask.log").open("a") as log:
            return subprocess.Popen(
                [*command, f"--scheduler-file={self.file}", *arguments],
                env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)} | dict(env),
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **options,
            )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Starts without workers."""
    started = Cluster(tmp_path_factory.mktemp("dask"))
    yield started
    started.close()


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """However busy this machine is, a run in the test's own process begins with all hosts."""
    monkeypatch.setattr("headrace._harness.cluster.host_pool._SECONDS_FOR_LATECOMERS", 90)
    monkeypatch.setattr("headrace._harness.cluster.connection._SECONDS_TO_CONNECT", 90)


class User:
    """Runs the real command in a folder of its own, on a benchmark whose trials keep a log."""

    HEADER = """\
        import json, os, sys, time
        from pathlib import Path
        import headrace as hr

        HOST = os.environ.get("HEADRACE_HOST")

        def log(event, **fields):
            with open({log!r}, "a") as file:
                print(json.dumps(dict(event=event, host=HOST, pid=os.getpid(), **fields)), file=file)

        def kill_own(ancestor):
            pid = os.getpid()
            for _ in range(1 + ["supervisor", "agent", "Dask worker"].index(ancestor)):
                pid = int(Path(f"/proc/{{pid}}/stat").read_text().rpartition(")")[2].split()[1])
            os.kill(pid, 9)
            time.sleep(600)

        def work(state, **fields):
            log("start", **fields)
            state.measure(lambda: time.sleep(0.002))
            log("end", **fields)
    """

    def __init__(self, folder, cluster):
        self.folder, self.cluster, self.started = folder, cluster, []
        self.log, self.output = folder / "log", folder / "run.json"
        self.log.touch()

    def write(self, body):
        header = textwrap.dedent(self.HEADER).format(log=str(self.log))
        (self.folder / "bench.py").write_text(header + textwrap.dedent(body))

    def events(self, *kinds):
        events = [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]
        return [event for event in events if event["event"] in kinds]

    def wait_for(self, kind):
        return wait_until(lambda: self.events(kind))[0]

    def words(self, *arguments, command="run", target="bench.py", address=None):
        words = [command, target, "--quick", "-o", self.output, "--cluster", address or self.cluster.address]
        return [str(word) for word in (*words, *arguments)]

    def start(self, *arguments, **options):
        self.started.append(
            subprocess.Popen(
                [sys.executable, "-m", "headrace", *self.words(*arguments, **options)],
                cwd=self.folder,
                text=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        )
        return self.started[-1]

    def finish(self, process, status=0):
        stdout, stderr = process.communicate(timeout=180)
        assert process.returncode == status, stderr
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def __call__(self, *arguments, status=0, env=(), **options):
        """In this process, which has imported Dask already."""
        words, stdout, stderr = self.words(*arguments, **options), io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.folder),
            contextlib.redirect_stdout(stdout),
            contextlib.redirect_stderr(stderr),
            mock.patch.dict(os.environ, env),
        ):
            ended = main(words)
        assert ended == status, stderr.getvalue()
        return subprocess.CompletedProcess(words, status, stdout.getvalue(), stderr.getvalue())

    wait_until = staticmethod(wait_until)


@pytest.fixture
def user(tmp_path, cluster):
    user = User(tmp_path, cluster)
    yield user
    for process in user.started:
        with process:
            process.kill()
