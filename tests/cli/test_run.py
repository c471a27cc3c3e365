import json
import os
import pty
from contextlib import suppress

import pytest

from headrace._cli import main

BENCH = """
    @hr.benchmark(presets={"big": {"total_bytes": 99}})
    def copy(
        state,
        total_bytes: int = hr.workload(1, help="How much to [bold]copy."),
        rounds: int = hr.workload(1),
        sync: bool = hr.workload(False),
        how: str = hr.knob("fast", choices=["fast", "slow", "broken", "wrong", "absent"]),
    ):
        "Copies bytes."
        print("chatter")
        assert how != "broken"
        state.measure(lambda: time.sleep(0.1 if how == "slow" else 0.001), iterations=3)
        state.check(how != "wrong", "lost bytes")

    copy.requires(lambda how: "pip install absent" if how == "absent" else None)

    @copy.validate
    def nonzero(total_bytes):
        if total_bytes == 0:
            raise ValueError("--total-bytes: nothing to copy")
"""


def test_results_go_to_stdout_and_progress_to_stderr_and_show_repeats_them(headrace):
    headrace.write(BENCH)
    done = headrace("run", "bench.py", "--how", "slow,fast,absent", "--quick", "--env", "TOKEN=hunter2")
    [saved] = (headrace.folder / "runs").iterdir()
    assert done.returncode == 0
    assert "fast is fastest" in done.stdout.splitlines()[-1]
    assert "pip install absent" in done.stdout
    assert "[2/2] how=" in done.stderr
    assert str(saved) in done.stderr
    assert "chatter" not in done.stdout + done.stderr
    assert "hunter2" not in saved.read_text()
    assert headrace("show", saved).stdout == done.stdout


def test_every_spelling_of_an_axis_flag_is_taken(headrace):
    headrace.write(BENCH)
    flags = (
        "--total_bytes=-10 bench.py::copy --sync --total-bytes -3,4 --axis rounds=7 --rounds 1 --format json"
    )
    rows = json.loads(headrace("run", *flags.split()).stdout)
    assert [row["params"] for row in rows] == [
        {"total_bytes": total, "rounds": 7, "sync": True, "how": "fast"} for total in (-10, -3, 4)
    ]


@pytest.mark.parametrize("how", ["fast,broken", "fast,wrong", "absent"])
def test_the_status_is_1_if_a_case_went_amiss_or_none_could_run_but_show_is_0(headrace, how):
    headrace.write(BENCH)
    assert headrace("run", "bench.py", "--how", how, "--quick", "-o", "out.json").returncode == 1
    assert main(["show", str(headrace.folder / "out.json")]) == 0


def test_verbose_shows_prints_and_tracebacks(headrace):
    headrace.write(BENCH)
    stderr = headrace("run", "bench.py", "--how", "broken", "--verbose").stderr
    assert "chatter" in stderr
    assert 'assert how != "broken"' in stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rn", 'Did you mean "run"?'),
        ("loader --quick", "write `headrace run loader`"),
        ("run", "needs a TARGET"),
        ("show", "show needs FILE; write `headrace show FILE [OPTIONS]`"),
        ("show a.json b.json", "b.json: unexpected; write `headrace show FILE"),
        ("show a.json --json", "`headrace show --help` lists the options"),
        ("ab bench.py", "ab needs --old"),
        ("ab bench.py --old", "--old: needs a value"),
        ("run loadr", "did you mean loader?"),
        ("run absent.py", "absent.py: no such file"),
        ("run bench.py::cpy", "there are copy"),
        ("run empty.py", "no benchmark in it"),
        ("run syntax.py", "SyntaxError: invalid syntax (syntax.py:3)"),
        ("run imports.py", "No module named 'absent_module' (imports.py:3)"),
        ("list crashes.py", "SIGABRT"),
        ("run bench.py --hwo fast", "did you mean --how?"),
        ("run bench.py --how fast slow", "join an axis's values with commas"),
        ("run bench.py --how", "needs a value"),
        ("run bench.py --total-bytes 1,0", "nothing to copy"),
        ("run bench.py --axis rounds", "NAME=VALUES"),
        ("run bench.py --preset small", "there are big"),
        ("run bench.py --rounds 0", "at least 1"),
        ("run bench.py --rounds many", "--rounds: got 'many', expected a whole number"),
        ("run bench.py --timeout nan", "positive"),
        ("run bench.py --env NEVER_SET", "no such variable"),
        ("run bench.py -o .", "not a regular file"),
        ("run bench.py -o bench.py", "would replace"),
        ("run bench.py -o out.csv", "redirect what --format prints"),
        ("run bench.py -o bench.py/out.json", "cannot save"),
        ("run bench.py --resume", "no unfinished run"),
        ("show absent.json", "absent.json: cannot be read"),
        ("show bench.py --format xml", "xml"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(headrace, monkeypatch, capsys, command, message):
    files = {
        "bench": BENCH,
        "empty": "",
        "syntax": "def 1",
        "imports": "import absent_module",
        "crashes": "os.abort()",
    }
    for name, body in files.items():
        headrace.write(body, f"{name}.py")
    monkeypatch.chdir(headrace.folder)
    monkeypatch.setenv("HEADRACE_RUNS", "runs")
    assert main(command.split()) == 2
    stdout, stderr = capsys.readouterr()
    assert (stdout, stderr.count("\n")) == ("", 1)
    assert message in stderr
    assert not (headrace.folder / "runs").exists()


@pytest.mark.parametrize("command", ["list bench.py", "run bench.py --help"])
def test_axes_presets_and_contenders_are_listed(headrace, command):
    headrace.write(BENCH)
    done = headrace(*command.split())
    text = " ".join(done.stdout.split())
    assert done.returncode == 0
    assert "copy Copies bytes. Workloads --total-bytes How much to [bold]copy. [integer; default: 1]" in text
    assert "--axis rounds=" in text
    assert "--preset big total_bytes=99" in text
    assert "wrong installed absent pip install absent" in text


def test_a_terminal_gets_a_bar_with_the_time_left(headrace):
    headrace.write(BENCH)
    headrace.env["TERM"] = "xterm"
    ours, theirs = pty.openpty()
    process = headrace.start("run", "bench.py", "--rounds", "2", stderr=theirs)
    os.close(theirs)
    drawn = b""
    with (
        suppress(OSError),
        os.fdopen(ours, "rb", buffering=0) as terminal,
    ):  # Reading fails once it is closed.
        while data := terminal.read(4096):
            drawn += data
    assert process.wait() == 0
    assert f"\r\x1b[K{'━' * 10}{'╌' * 10}  1/2  0:0" in drawn.decode()
    assert " left  round 2" in drawn.decode()
