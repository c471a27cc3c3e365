"""Commands that are judged by the result file that they write."""

import json
from pathlib import Path

import pytest

import headrace as hr
from headrace._cli import main

COPY = "echo >>executions; cp source.json {results}"


def google_benchmark(path="source.json", **nanoseconds):
    """A case whose time is a text reports that error."""
    rows = [
        {"name": name, "run_name": name, "time_unit": "ns"}
        | ({"error_occurred": True, "error_message": time} if isinstance(time, str) else {"real_time": time})
        for name, time in nanoseconds.items()
    ]
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps({"context": {}, "benchmarks": rows}))


def by_case(done):
    return {row["params"].get("case"): row for row in done.rows()}


def test_one_execution_serves_a_round_of_every_case():
    google_benchmark(small=5, large=7000, broken="no device")
    rows = by_case(hr.run("command", {"cmd": COPY}, rounds=3))
    assert len(Path("executions").read_text()) == 1 + 3  # The first finds the cases.
    assert [rows[name]["seconds"] for name in ("small", "large")] == pytest.approx([5e-9, 7e-6])
    assert (rows["broken"]["status"], rows["broken"]["reason"]) == ("failed", "no device")


def test_nvbench_states_are_cases():
    mean = {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "type": "float64", "value": "0.002"}]}
    states = [
        {"device": 0, "axis_values": [{"name": "N", "type": "int64", "value": n}], "summaries": [mean]}
        for n in ("8", "16")
    ]
    document = {"meta": {}, "devices": [], "benchmarks": [{"name": "copy", "states": states}]}
    Path("source.json").write_text(json.dumps(document))
    rows = by_case(hr.run("command", {"cmd": "cat source.json", "results": "stdout"}, rounds=1))
    assert {name: row["seconds"] for name, row in rows.items()} == {
        "copy [Device=0 N=8]": 0.002,
        "copy [Device=0 N=16]": 0.002,
    }


def test_a_stale_file_is_never_judged_and_never_removed():
    google_benchmark(only=5)
    once = "[ -f out.json ] || cp -p source.json out.json # --benchmark_out=out.json"
    for case in ("only", None):  # The second time, not even the first execution writes it.
        rows = by_case(hr.run("command", {"cmd": once}, rounds=1))
        assert rows[case]["reason"].startswith("it did not write out.json")
    assert Path("out.json").exists()


def test_a_damaged_file_and_a_case_that_vanishes_are_failures():
    google_benchmark(stays=5, goes=6)
    google_benchmark("later.json", stays=5)
    commands = [f"{COPY}; cp later.json source.json", "echo '{\"context\":' >{results}"]
    rows = by_case(hr.run("command", {"cmd": commands}, rounds=1))
    assert {name: row["status"] for name, row in rows.items()} == {
        "stays": "ok",
        "goes": "failed",
        None: "failed",
    }
    assert rows[None]["reason"].startswith("{results}: ")


def test_ab_judges_each_case_of_the_file(capsys):
    google_benchmark("old/source.json", same=100, slowed=100, removed=1, broken=1)
    google_benchmark("new/source.json", same=100, slowed=150, added=1, broken="it crashed")
    ab = ["ab", "command", "--old", "old", "--new", "new", "--cmd", COPY, "--format", "json", "-o", "out"]
    assert main(ab) == 1
    found = json.loads(capsys.readouterr().out)
    assert {row["params"]["case"]: row["verdict"] for row in found["rows"]} == {
        "same": "same",
        "slowed": "slower",
    }
    for kind, name in {"added": "added", "removed": "removed", "failed": "broken"}.items():
        assert [case["params"]["case"] for case in found[kind]] == [name]
    pairs = max(len(case.trials) for case in hr.load("out/new.json").cases)
    assert [len(Path(side, "executions").read_text()) for side in ("old", "new")] == [1 + pairs] * 2
