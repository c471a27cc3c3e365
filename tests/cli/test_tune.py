"""`headrace tune` and `hr.tune`, with real workers."""

import csv
import json
import shlex
import signal
import subprocess
import sys

import pytest

import headrace as hr

BENCH = """
@hr.benchmark(presets={"tune": {"workers": [1, 2]}})
def load(state, n: int = hr.workload(1), workers: int = hr.knob(1), env: str = hr.knob("a,b c")):
    hog = b"x" * (150_000_000 * (workers == 3))
    state.check(workers != 4, "samples were lost")
    # A call stands for so much work that no noise can change the order.
    state.measure(lambda: time.sleep(0.002), items=1000**workers, iterations=1)
"""


def test_the_winner_is_ready_to_paste_and_the_run_is_saved(headrace):
    headrace.write(BENCH)
    done = headrace("tune", "bench.py", "-o", "tuned.json")
    assert done.returncode == 0
    facts = dict(line.split(None, 1) for line in done.stdout.splitlines())
    assert facts["Python"] == "workers=2, env='a,b c'"
    assert "as fast as the default workers=1" in facts["gain"]
    assert "3 fresh trials" in facts["speed"]

    pasted = headrace("run", "bench.py", *shlex.split(facts["flags"]), "--quick", "--format", "json")
    assert [row["params"] for row in json.loads(pasted.stdout)] == [{"n": 1, "workers": 2, "env": "a,b c"}]
    shown = headrace("show", "tuned.json").stdout
    assert "workers=2 is fastest" in shown
    assert "unfinished" not in shown


def test_limits_and_wrong_results_rule_settings_out_and_the_default_cannot_win_unasked(headrace):
    headrace.write(BENCH)
    done = headrace("tune", "bench.py", "--workers", "0,3,4", "--max-memory", "100MB", "--format", "json")
    [row] = json.loads(done.stdout)
    assert (row["workload"], row["best"]["workers"], row["default"]["workers"]) == ({"n": 1}, 0, 1)
    assert row["gain"] < 0.1
    assert done.returncode == 1  # A case was wrong.


def test_each_workload_has_its_own_row(headrace):
    headrace.write(BENCH)
    done = headrace("tune", "bench.py", "--n", "1,2", "--workers", "2", "--format", "csv")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["workload:n"], row["best:workers"]) for row in rows] == [("1", "2"), ("2", "2")]


def test_from_python(headrace):
    headrace.write(BENCH)
    tuning = hr.tune(headrace.folder / "bench.py", {"workers": [1, 2]}, budget=600, max_memory="1GiB")
    assert tuning.best == tuning.rows()[0]["best"] == {"workers": 2, "env": "a,b c"}
    assert sum(len(case.trials) for case in tuning.run.cases) == tuning.rows()[0]["trials"]


SHAPES = """
@hr.benchmark
def tiled(
    state,
    tile: tuple[int, int] = hr.knob((1, 2), (3, 4)),
    names: tuple[str, str] = hr.knob(("a", "b")),
    order: list = hr.knob([1, 2]),
    spare: int | None = hr.knob(None),
    unsaid: int | None = hr.workload(None, if_none=""),
):
    state.measure(lambda: time.sleep(0.002), items=1000 ** tile[0], iterations=1)

@tiled.prepare
def warn(run):
    run.note("Warning: mind this.")
"""


def test_tuples_and_lists_paste_and_untouched_knobs_get_no_flag(headrace):
    headrace.write(SHAPES)
    done = headrace("tune", "bench.py", "--names", "c,d", "--order", "[2,1]", "--budget", "1e-9")
    facts = dict(line.split(None, 1) for line in done.stdout.splitlines()[1:3])
    assert shlex.split(facts["flags"]) == ["--tile=1,2", "--names=c,d", "--order=[2,1]"]
    assert "unsaid" not in done.stdout
    assert "note  Warning: mind this." in done.stderr
    assert facts["Python"] == "tile=(1, 2), names=('c', 'd'), order=[2, 1], spare=None"


def test_a_budget_for_one_trial_gives_the_defaults_in_their_own_types(headrace):
    headrace.write(SHAPES)
    tuning = hr.tune(headrace.folder / "bench.py", {"tile": [(n, 2) for n in range(1, 30)]}, budget=1e-9)
    assert tuning.best == {"tile": (1, 2), "names": ("a", "b"), "order": [1, 2], "spare": None}
    assert tuning.rows()[0]["gain"] == 1


def test_ctrl_c_prints_the_workloads_that_were_finished(headrace):
    headrace.write(
        "@hr.benchmark\ndef slow(state, n: int = hr.workload(0, 60), k: int = hr.knob(1)):\n"
        "    state.log(f'began {n}')\n    time.sleep(n)\n    state.measure(int, iterations=1)"
    )
    command = [sys.executable, "-m", "headrace", "tune", "bench.py", "-o", "run.json", "--format", "json"]
    with subprocess.Popen(
        command, cwd=headrace.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            next(line for line in process.stderr if "began 60" in line)
        finally:
            process.send_signal(signal.SIGINT)
        printed, _ = process.communicate(timeout=30)
    assert process.returncode == 130
    assert [(row["workload"], row["best"]) for row in json.loads(printed)] == [({"n": 0}, {"k": 1})]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--budget", "soon"], "--budget: got 'soon'"),
        (["--budget", "0"], "--budget: got '0'"),
        (["--max-memory", "2 gallons"], "a size such as"),
        (["--wokers", "1"], "did you mean --workers"),
    ],
)
def test_bad_usage(headrace, flags, message):
    headrace.write(BENCH)
    done = headrace("tune", "bench.py", *flags)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr


def test_a_benchmark_without_knobs_is_refused(headrace):
    headrace.write("@hr.benchmark\ndef plain(state, n: int = 1):\n    state.measure(int)")
    done = headrace("tune", "bench.py")
    assert done.returncode == 2
    assert "no knobs" in done.stderr
