"""A real Dask scheduler and workers on loopback. Each worker stands for a host."""

import json
import os
import subprocess
import sys
import textwrap
import time

import pytest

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
        self.folder, self.workers = folder, {}
        self.file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port=0", "--dashboard-address=127.0.0.1:0")
        wait_until(lambda: self.file.exists() and self.file.read_text().rstrip().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def add(self, *names, host=None, nanny=False, cores=None, **env):
        """A host's name includes the folder's, so that no two clusters wait for the same lock."""
        for name in names:
            self.workers[name] = self._start(
                "worker",
                f"--name={name}",
                "--nthreads=1",
                "--dashboard-address=127.0.0.1:0",
                "--nanny" if nanny else "--no-nanny",
                env={**({} if nanny else DASK_SETTINGS), "HEADRACE_HOST": self.host(host or name), **env},
                preexec_fn=cores and (lambda: os.sched_setaffinity(0, cores)),
            )
        wait_until(lambda: set(names) <= {each["name"] for each in self._known()})

    def host(self, name):
        return f"{name}.{self.folder.name}.{os.getpid()}"

    def kill(self, host):
        self.workers.pop(host.partition(".")[0]).kill()

    def is_idle(self):
        return not any(self.client.run(lambda dask_worker: len(dask_worker.state.executing)).values())

    def close(self):
        self.client.close(timeout=2)
        for process in [*self.workers.values(), self.scheduler]:
            process.terminate()
        for process in [*self.workers.values(), self.scheduler]:
            process.wait()

    def _known(self):
        return self.client.scheduler_info(n_workers=-1)["workers"].values()

    def _start(self, role, *arguments, env=(), **options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host=127.0.0.1", "--no-dashboard"]
        with (self.folder / "dask.log").open("a") as log:
            return subprocess.Popen(
                [*command, f"--scheduler-file={self.file}", *arguments],
                env=os.environ | dict(env),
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

    def start(self, *arguments, command="run", target="bench.py", address=None, **env):
        words = [command, target, "--quick", "-o", self.output, "--cluster", address or self.cluster.address]
        self.started.append(
            subprocess.Popen(
                [sys.executable, "-m", "headrace", *map(str, words + list(arguments))],
                cwd=self.folder,
                env=os.environ | env,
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

    def __call__(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    wait_until = staticmethod(wait_until)


@pytest.fixture
def user(tmp_path, cluster):
    user = User(tmp_path, cluster)
    yield user
    for process in user.started:
        with process:
            process.kill()
