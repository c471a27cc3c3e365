"""Timing real commands."""

import json
import os
import sys
from pathlib import Path

import pytest

import headrace as hr
from headrace._cli import main
from headrace._suites.command.launcher import execute


def run(**axes):
    return hr.run("command", {"runs": 1} | axes, rounds=1)


def by_command(done):
    return {row["params"]["cmd"]: row for row in done.rows()}


def test_commands_run_in_order_and_only_the_runs_are_timed():
    done = run(
        cmd="echo run,{n}=a\\,b >>log\nsleep 0.02",
        name="mine",
        param="n=a b",
        setup="echo setup {n} >>log",
        prepare="echo prepare >>log; sleep 0.15",
        cleanup="echo cleanup >>log",
        warmup=1,
        runs=2,
    )
    assert Path("log").read_text().splitlines() == ["setup a b", *["prepare", "run,a b=a,b"] * 3, "cleanup"]
    [case] = done.cases
    assert (case.workload, case.knobs) == ({"n": "a b"}, {"cmd": "mine"})
    [measurement] = case.trials[0].measurements
    assert len(measurement.samples) == 2
    assert sum(measurement.samples) < case.trials[0].duration - 3 * 0.15


def test_parameters_are_axes_and_ranks_stay_within_a_workload():
    done = run(cmd=": {size} {threads}", param="size=1,2", scan="threads=1..2", race="threads")
    assert [(case.workload["size"], case.knobs["threads"]) for case in done.cases] == [
        (size, threads) for size in (1, 2) for threads in (1, 2)
    ]
    assert {row["params"]["size"] for row in done.rows() if row["rank"] == 1} == {1, 2}


def test_memory_is_the_commands_own():
    """The reference is the kernel's figure for the program's own address space, which exec starts afresh."""
    ballast = b"x" * 100_000_000
    large = "data = b'x' * 60_000_000; print(open('/proc/self/status').read())"
    for arguments in (["cat", "/proc/self/status"], [sys.executable, "-S", "-c", large]):
        peak = execute(arguments, os.environ, stdout="status").peak_memory
        reference = 1024 * int(Path("status").read_text().partition("VmHWM:")[2].split()[0])
        assert peak == pytest.approx(reference, abs=1_000_000)
        assert peak < len(ballast)
    [case] = run(cmd="true", shell="none").cases
    assert case.trials[0].peak_memory < 3_000_000
    assert "shell_time" not in case.trials[0].metrics


def test_cpu_time_is_what_the_command_itself_counts():
    spin = "import os, time\nwhile time.process_time() < 0.1: pass\nprint(time.process_time()); os._exit(0)"
    done = execute([sys.executable, "-S", "-u", "-c", spin], os.environ, stdout="used")
    assert done.user + done.system == pytest.approx(float(Path("used").read_text()), abs=0.02)


def test_the_shells_own_time_is_taken_off():
    Path("slow").write_text('#!/bin/sh\nsleep 0.03\nexec sh "$@"\n')
    Path("slow").chmod(0o755)
    [trial] = run(cmd="true", shell="./slow").cases[0].trials
    [measurement], shell = trial.measurements, trial.metrics["shell_time"].value
    assert shell >= 0.03
    assert measurement.figure == pytest.approx(max(measurement.window_seconds - shell, 1e-6))


def test_input_and_output():
    Path("in.txt").write_text("hello")
    run(cmd="cat; head -c 3000000 /dev/zero >&2", stdin="in.txt", stdout="out.txt")
    assert Path("out.txt").read_text() == "hello"
    piped = execute(
        ["sh", "-c", "test -p /dev/stdout && head -c 3000000 /dev/zero"], os.environ, None, "pipe"
    )
    assert piped.status == 0


def test_a_failure_is_a_failed_case_with_the_end_of_its_stderr():
    rows = by_command(run(cmd=["seq 50000 >&2; exit 3", "kill -9 0", "exit 1"], ok_status=1))
    assert rows["seq 50000 >&2; exit 3"]["reason"] == "it exited with status 3: 49998 / 49999 / 50000"
    assert rows["kill -9 0"]["reason"].startswith("it was killed by signal 9")
    assert rows["exit 1"]["status"] == "ok"
    rows = by_command(run(cmd=["exit 3", ": && no-such-program"], ignore_failure=True))
    assert [row["status"] for row in rows.values()] == ["ok", "failed"]
    [case] = run(cmd="true", prepare="false", cleanup="touch cleaned").cases
    assert case.outcome.reason == "its --prepare command exited with status 1"
    assert Path("cleaned").exists()


def test_commands_get_the_environment_and_the_result_file_does_not(monkeypatch):
    secrets = {"DEPLOY_TOKEN": "tok-1234567890", "SENTRY_DSN": "private-0987654321"}
    for name, value in (secrets | {"OMP_NUM_THREADS": "3"}).items():
        monkeypatch.setenv(name, value)
    command = ": tok-1234567890; env >seen; echo $DEPLOY_TOKEN $SENTRY_DSN >&2; false"
    done = hr.run("command", {"cmd": command}, quick=True, output="run.json")
    assert {"OMP_NUM_THREADS=3", "DEPLOY_TOKEN=tok-1234567890"} < set(Path("seen").read_text().splitlines())
    assert done.cases[0].outcome.reason.endswith(": $DEPLOY_TOKEN $SENTRY_DSN")
    assert not [value for value in secrets.values() if value in Path("run.json").read_text()]


def test_a_time_out_leaves_no_process():
    command = "setsid sleep 60 & echo $! $$ >pids; sleep 60"
    [case] = hr.run("command", {"cmd": command}, quick=True, timeout=1).cases
    assert case.outcome.status == "timeout"
    assert [Path("/proc", pid).exists() for pid in Path("pids").read_text().split()] == [False, False]


def test_resuming_refuses_another_command_under_the_same_name():
    hr.run("command", {"cmd": "true", "name": "a", "runs": 1}, rounds=1, output="run.json")
    with pytest.raises(ValueError, match="another value"):
        hr.run("command", {"cmd": ":", "name": "a", "runs": 1}, rounds=2, output="run.json", resume=True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cmd", "true", "--cmd", "A=1 echo | no-such -x"], "--cmd: no-such: command not found"),
        (["--cmd", "./built", "--setup", "true"], "--cmd: ./built: command not found"),
        (["--cmd", "cd /", "--shell", "none"], "--cmd: cd: command not found"),
        (["--cmd", "true", "--shell", "no-such"], "--shell: no-such: no such program"),
        (["--cmd", "cat", "--stdin", "absent"], "--stdin: absent: no such file"),
        (["--cmd", "echo ${n}", "--param", "n=1"], "--cmd: no command has {n} in it"),
        (["--cmd", "true", "--cmd", ":", "--name", "a"], "--name: got 1 for 2 --cmd"),
        (["--cmd", "true", "--cmd", ":", "--name", "a", "--name", "a"], "command: two different cases"),
    ],
)
def test_bad_input_gets_one_line(flags, message, capsys):
    assert main(["run", "command", *flags]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(f"headrace: {message}")


def test_ab_runs_each_side_in_its_own_folder_once_it_is_built(capsys):
    for side in ("old", "new"):
        Path(side).mkdir()
    Path("old/source").write_text("#!/bin/sh\necho $PWD >ran\n")
    build = "if [ -f source ]; then install source program; fi"
    ab = [
        "ab",
        "command",
        "--old",
        "old",
        "--new",
        "new",
        "--setup",
        build,
        "--runs",
        "1",
        "--format",
        "json",
    ]
    assert main([*ab, "--cmd", "./program"]) == 1
    [failed] = json.loads(capsys.readouterr().out)["failed"]
    assert "./program: command not found" in str(failed)
    assert Path("old/ran").read_text().strip() == str(Path("old").resolve())
    assert main([*ab, "--cmd", "./neither"]) == 2
    assert "./neither: command not found" in capsys.readouterr().err.splitlines()[-1]
