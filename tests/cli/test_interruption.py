"""Ctrl-C, kill -9 and --resume."""

import json
import os
import signal
import time
from pathlib import Path

import psutil
import pytest

import headrace as hr

BENCH = """
    from pathlib import Path

    def stall():
        subprocess.Popen(["sh", "-c", "sleep 99 & sleep 99"], start_new_session=True)
        time.sleep(0.1)
        Path("stalled").touch()
        time.sleep(99)

    @hr.benchmark
    def work(state, n: int = hr.knob(1)):
        with open("trials", "a") as log:
            log.write("x")
        if Path("trials").read_text() == "xxxx":
            stall()
        state.one_pass([1])

    @work.prepare
    def prepare(run):
        Path("scratch").write_text(str(run.scratch))
        try:
            if Path("stall early").exists():
                stall()
            yield
        finally:
            with open("cleaned", "a") as log:
                log.write("x")
"""


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def interrupt(headrace, number, *flags):
    """Signal the command's process group, as a terminal does, and check that all of it is cleared away."""
    headrace.write(BENCH)
    process = headrace.start("run", "bench.py", "--n", "1,2", "--rounds", "3", *flags, process_group=0)
    wait_until((headrace.folder / "stalled").exists)
    family = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, number)
    _, stderr = process.communicate(timeout=30)
    wait_until(lambda: all(map(ended, family)))
    assert len(family) >= 4
    assert "Traceback" not in stderr
    assert (headrace.folder / "cleaned").read_text() == "x"
    assert not Path((headrace.folder / "scratch").read_text()).exists()
    return process.returncode, stderr


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_the_file_opens_nothing_lives_on_and_resume_finishes(headrace, number, status):
    assert interrupt(headrace, number)[0] == status
    [path] = (headrace.folder / "runs").glob("*.json")
    before = hr.load(path)
    assert "unfinished, 3 trials left" in headrace("show", path).stdout

    assert headrace("run", "bench.py", "--resume").returncode == 0
    for old, new in zip(before.cases, hr.load(path).cases, strict=True):
        assert [trial.round for trial in new.trials] == [0, 1, 2]
        assert new.trials[: len(old.trials)] == old.trials
    assert (headrace.folder / "trials").read_text() == "x" * 7
    assert (headrace.folder / "cleaned").read_text() == "xx"


def test_ctrl_c_while_preparing_still_cleans_up(headrace):
    (headrace.folder / "stall early").touch()
    status, stderr = interrupt(headrace, signal.SIGINT)
    assert (status, stderr.splitlines()[-1]) == (130, "Interrupted.")


def test_resume_adds_rounds_but_refuses_other_cases_settings_or_machines(source_and_file):
    source, path = source_and_file
    for options, message in [({"axes": {"n": 2}}, "other cases"), ({"quick": True}, "--quick")]:
        with pytest.raises(ValueError, match=message):
            hr.run(source, output=path, resume=True, **options)
    source.write_text(source.read_text() + "\n# Edited.")
    run = hr.run(source, output=path, resume=True, rounds=2)
    assert len(run.cases[0].trials) == 2
    assert "changed" in run.benchmarks["b"].notes[0]
    document = json.loads(path.read_text())
    document["machine"]["cpu"] = "Z80"
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"with cpu .*, not Z80"):
        hr.run(source, output=path, resume=True)


@pytest.fixture
def source_and_file(headrace):
    headrace.write("@hr.benchmark\ndef b(state, n=1): state.one_pass([1])")
    source, path = headrace.folder / "bench.py", headrace.folder / "run.json"
    hr.run(source, output=path, rounds=1, resume=True)
    return source, path
