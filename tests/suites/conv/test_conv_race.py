"""`headrace run conv` as a whole, and the examples that go with it."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import headrace as hr
from headrace._suites.conv import trial

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
SMALL = {"batch_size": 2, "input_channels": 16, "output_channels": 24, "input_size": (20, 20)}

CHEAT = """
import headrace as hr
from headrace._suites.conv.contenders.headrace import Headrace
from headrace._suites.conv.convolver import Shortcut
from headrace._suites.conv.layers import Layer
from headrace._suites.conv.methods import Method
from headrace._suites.conv.trial import race

SHORTCUTS = {"declared": Shortcut("it rounds", 1e-3), "understated": Shortcut("it rounds", 1e-4)}
FAULTS = ["half precision", "nan", "shape", *SHORTCUTS]

@hr.benchmark
def cheat(state: hr.State, fault: str = hr.knob(*FAULTS)) -> None:
    class Cheat(Headrace):
        shortcut = SHORTCUTS.get(fault)

        def output(self):
            right = super().output()
            rounded = right.astype("float16").astype("float32")
            spoilt = {"half precision": rounded, "nan": right * float("nan"), "shape": right[1:]}
            return spoilt.get(fault, rounded)

    race(state, Cheat, Layer(2, 4, 4, (9, 9), (3, 3), 1), Method("auto", "nchw", "timed"), 1, 1)

@cheat.process
def _shared() -> hr.Process:
    return hr.Process(group="all")
"""


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    path = tmp_path_factory.mktemp("conv") / "race.json"
    hr.run("conv", SMALL | {"iterations": 3}, quick=True, output=path)
    return path


def test_every_installed_contender_is_timed_as_often_as_asked_and_is_right(result):
    for case in hr.load(result).cases:
        if case.outcome.status == "skipped" and case.knobs["library"] != "headrace":
            continue
        assert case.outcome.status == "ok", case.outcome.reason
        assert len(case.trials[0].measurements[0].samples) == 3
        metrics, seconds = case.metrics(), case.timings()[0].seconds.value
        assert 0 < metrics["error"].value < (2e-3 if case.caveats else 3e-5)
        assert metrics["gflops"].value * seconds == pytest.approx(2 * 2 * 16 * 24 * 18 * 18 * 9 / 1e9)
        assert bool(case.phases()) == (case.knobs["library"] in ("headrace", "nnpack"))


def test_the_table_has_phases_and_says_what_auto_chose_and_what_is_timed(result):
    text = " ".join(python("-m", "headrace", "show", result).stdout.split())
    for expected in ("layer=custom", "GFLOP/s", "multiplication", "auto chose ", "timed", "malloc"):
        assert expected in text


def test_wrong_output_is_never_ranked_and_a_declared_shortcut_has_a_caveat(tmp_path):
    (tmp_path / "cheat.py").write_text(CHEAT)
    rows = hr.run(tmp_path / "cheat.py", quick=True).rows()
    declared, *rows = rows
    assert (declared["params"]["fault"], declared["rank"]) == ("declared", 1)
    assert declared["facts"]["less_accurate"] == {"bound": 3e-5}
    assert [(row["status"], row["rank"]) for row in rows] == [("wrong", None)] * 4
    reasons = {row["params"]["fault"]: row["reason"] for row in rows}
    assert "past the bound of 3e-05" in reasons["half precision"]
    assert "past the bound of 1e-04" in reasons["understated"]
    assert "not finite" in reasons["nan"]
    assert "has the shape" in reasons["shape"]


def test_a_slow_first_call_does_not_shorten_the_warm_up_or_the_timing(monkeypatch):
    calls, timed = [], []
    monkeypatch.setattr(trial, "time", SimpleNamespace(perf_counter=lambda: sum(calls)))
    compiling = SimpleNamespace(run=lambda: calls.append(0.001 if calls else 0.1), phases=dict)

    def measure(call, iterations, warmup):
        timed.extend(call() for _ in range(iterations))

    trial._time(SimpleNamespace(quick=False, measure=measure, phases=lambda _: None), compiling, None)
    assert len(timed) == 150
    assert len(calls) - len(timed) > 30


def test_the_summary_gives_the_ratios_of_the_rows(result):
    rows = [row for row in hr.load(result).rows() if row["params"]["library"] == "headrace"]
    seconds = {row["params"]["algorithm"]: row["seconds"] for row in rows}
    auto = seconds.pop("auto")
    done = python(BENCHMARKS / "conv_summary.py", result)
    assert f"| `auto` against our best algorithm | {min(seconds.values()) / auto:.2f}× |" in done.stdout
