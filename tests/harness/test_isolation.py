"""A benchmark that misbehaves costs only its own case."""

import os
import subprocess
import sys

import psutil
import pytest

import headrace as hr

MISBEHAVING = """
import ctypes, multiprocessing, signal, threading

def leave(folder):
    script = "import os, time; os.setsid(); os.fork() and os._exit(0); "
    script += "print(os.getpid(), flush=True); time.sleep(99)"
    child = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE)
    open(folder + "/orphan", "wb").write(child.stdout.readline())

def spawn():
    child = multiprocessing.get_context("spawn").Process(target=leave, args=(os.environ["HEADRACE_TEST"],))
    child.start()
    child.join()
    assert child.exitcode == 0

def flood(data):
    for _ in range(128):
        os.write(1, data)
        os.write(2, data[: 1 << 18])

def write_to_parent(state, data):
    return os.write(state._timer.observer._replies, data)

def chatter():
    while True:
        print("still here", file=sys.stderr)

ACTS = {
    "behaves": lambda state: None,
    "raises": lambda state: 1 / 0,
    "exits": lambda state: sys.exit(0),
    "vanishes": lambda state: os._exit(3),
    "crashes": lambda state: ctypes.string_at(0),
    "kills its group": lambda state: os.killpg(0, signal.SIGKILL),
    "hangs": lambda state: time.sleep(99),
    "chatters for ever": lambda state: chatter(),
    "prints gigabytes": lambda state: flood(bytes(1 << 24)),
    "prints a reply": lambda state: print('{"kind": "Refused", "reason": "no"}', flush=True),
    "garbles a message": lambda state: write_to_parent(state, b"not a message\\n"),
    "dies within a message": lambda state: write_to_parent(state, b'{"kind": "Tri') and os._exit(4),
    "reads stdin": lambda state: input(),
    "leaves a daemon": lambda state: spawn(),
    "leaves a thread": lambda state: threading.Thread(target=time.sleep, args=(99,)).start(),
    "forks": lambda state: os.fork() and os.wait(),
    "skips": lambda state: state.skip("no GPU"),
    "is wrong": lambda state: state.check(False, "another picture"),
}

@hr.benchmark
def acts(state, act: str = hr.knob(*ACTS)):
    state.measure(int, iterations=1)
    ACTS[act](state)
"""


@pytest.fixture(scope="module")
def mishaps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mishaps")
    (folder / "acts.py").write_text("import os, subprocess, sys, time\nimport headrace as hr\n" + MISBEHAVING)
    run = hr.run(folder / "acts.py", quick=True, timeout=2.5, env=[f"HEADRACE_TEST={folder}"])
    return {case.knobs["act"]: case for case in run.cases}, folder


@pytest.mark.parametrize(
    ("act", "status", "reason"),
    [
        ("behaves", "ok", ""),
        ("raises", "failed", "ZeroDivisionError: division by zero (acts.py:"),
        ("exits", "failed", "SystemExit"),
        ("vanishes", "failed", "exited with status 3"),
        ("crashes", "failed", "crashed with SIGSEGV (acts.py:"),
        ("kills its group", "failed", "SIGKILL"),
        ("hangs", "timeout", "no progress for 2.5 s (acts.py:"),
        ("chatters for ever", "timeout", "no progress"),
        ("prints gigabytes", "ok", ""),
        ("prints a reply", "ok", ""),
        ("garbles a message", "failed", "a message is garbled or cut off"),
        ("dies within a message", "failed", "exited with status 4"),
        ("reads stdin", "failed", "EOFError"),
        ("leaves a daemon", "ok", ""),
        ("leaves a thread", "ok", ""),
        ("forks", "ok", ""),
        ("skips", "skipped", "no GPU"),
        ("is wrong", "wrong", "another picture"),
    ],
)
def test_each_mishap_ends_as_its_own_outcome(mishaps, act, status, reason):
    outcome = mishaps[0][act].outcome
    assert outcome.status == status
    assert reason in (outcome.reason or "")


def test_a_daemon_in_its_own_session_does_not_outlive_the_trial(mishaps):
    assert not psutil.pid_exists(int((mishaps[1] / "orphan").read_text()))


def test_long_work_that_makes_progress_is_not_timed_out(quick_run):
    run = quick_run(
        """
        @hr.benchmark
        def slow(state):
            for _ in range(12):
                time.sleep(0.1)
                state.progress()
            state.one_pass(time.sleep(0.1) for _ in range(12))
        """,
        timeout=1,
    )
    assert run.cases[0].outcome.status == "ok"


def test_a_body_that_measures_nothing_has_failed(quick_run):
    assert (
        "measured nothing"
        in quick_run("idle = hr.benchmark(name='idle')(lambda state: 0)").rows()[0]["reason"]
    )


def test_trials_are_fresh_pinned_processes_with_only_the_listed_environment(quick_run, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    monkeypatch.setenv("WANTED", "yes")
    descriptors, cores = psutil.Process().num_fds(), os.sched_getaffinity(0)
    run = quick_run(
        """
        @hr.benchmark
        def look(state):
            state.one_pass([1])
            state.metric("pid", os.getpid())
            state.caveat(" ".join(os.environ.get(name, "-") for name in ("OMP_NUM_THREADS", "WANTED", "OWN")))
            state.check(len(os.sched_getaffinity(0)) == len(os.sched_getaffinity(os.getppid())) == 1)
            state.check(not {"numpy", "pydantic", "rich"} & set(sys.modules), "the worker is not light")
            state.check(0 < state.since_spawn() < 60)

        look.process(lambda: hr.Process(cores=1, env={"OWN": "1"}))
        """,
        rounds=2,
        env=["WANTED"],
    )
    [case] = run.cases
    assert (case.outcome.reason, case.caveats) == (None, ["- yes 1"])
    assert len({trial.metrics["pid"].value for trial in case.trials} | {os.getpid()}) == 3
    assert all(trial.probe_seconds and trial.started and trial.cores == 1 for trial in case.trials)
    assert (psutil.Process().num_fds(), os.sched_getaffinity(0)) == (descriptors, cores)


def test_another_interpreter_needs_no_headrace_and_sees_none_of_our_packages(quick_run, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    run = quick_run(
        f"""
        import importlib.util

        @hr.benchmark
        def where(state, python: str = hr.knob("bare/bin/python", "absent")):
            state.one_pass([1])
            state.caveat(f"{{sys.prefix}} {{importlib.util.find_spec('pydantic')}}")

        where.process(lambda python: hr.Process(python="{tmp_path}/" + python))
        """
    )
    assert run.cases[0].caveats == [f"{tmp_path}/bare None"]
    assert "cannot start" in run.cases[1].outcome.reason


def test_a_group_shares_a_process_until_it_dies_and_reports_no_memory(quick_run):
    body = """
        @hr.benchmark
        def shared(state, n: int = hr.knob(1, 2, 3)):
            n or os.abort()
            state.one_pass([1])
            state.metric("pid", os.getpid())

        shared.process(lambda: hr.Process(group="torch"))
        """
    metrics = [case.metrics() for case in quick_run(body).cases]
    assert metrics[0] == metrics[1] == metrics[2]
    assert list(metrics[0]) == ["pid"]
    assert [case.outcome.status for case in quick_run(body, {"n": [1, 0, 2]}).cases] == ["ok", "failed", "ok"]


def test_a_file_imports_its_siblings_and_is_never_imported_by_the_parent(source):
    source("ANSWER = 42", "neighbour.py")
    body = "import neighbour\n@hr.benchmark\ndef b(state): state.one_pass(range(neighbour.ANSWER))"
    assert hr.run(source(body, "select.py"), quick=True).cases[0].outcome.status == "ok"
    assert "neighbour" not in sys.modules
