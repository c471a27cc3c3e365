"""Other tools' files. The documents here follow each tool's shape, with figures that are easy to check."""

import copy
import itertools
import json
import math
import statistics
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr


@pytest.fixture
def load(tmp_path):
    def load(document):
        (tmp_path / "tool.json").write_text(json.dumps(document))
        return hr.load(tmp_path / "tool.json")

    return load


def pick(run, *keys):
    return [tuple(row[key] for key in keys) for row in run.rows()]


def nvbench(generation, noise=0.02):
    """Generation 0 has noise in percent, and 0.5 is the same shape with a fraction."""
    as_map, percent = generation in (1, 2), 100 if generation == 0 else 1

    def typed(value):
        kind = {int: "int64", str: "string"}.get(type(value), "float64")
        return {"type": kind, "value": str(value) if generation >= 2 and value is not None else value}

    def named(things):
        return things if as_map else [{"name": name} | thing for name, thing in things.items()]

    figures = [
        ("Average GPU Time (Cold)", "nv/cold/time/gpu/mean", 1e-3),
        (
            "GPU Relative Standard Deviation (Cold)",
            "nv/cold/time/gpu/stdev/relative",
            noise and noise * percent,
        ),
        ("Number of Samples (Cold)", "nv/cold/sample_size", 500),
        ("Average GPU Time (Batch)", "nv/batch/time/gpu/mean", 9e-4),
    ]
    if generation == 3:
        summaries = [
            {"tag": tag, "name": "Time", "data": named({"value": typed(v)})} for _, tag, v in figures
        ]
    elif as_map:
        summaries = {name: {"value": typed(v)} for name, _, v in figures}
    else:
        summaries = [{"name": name, "values": named({"value": typed(v)})} for name, _, v in figures]

    axes = named({"T": typed("F32"), "Elements": typed(1024), "Ratio": typed(0.1)})
    state = {"max_noise": 0.005 * percent, "axis_values": axes, "summaries": summaries, "is_skipped": False}
    skipped = {"device": 0, "axis_values": None, "summaries": None, "is_skipped": True}
    states = {
        "a": state | {"device": 0},
        "b": state | {"device": 1},
        "c": skipped | {"skip_reason": "Same types."},
        "d": skipped | {"device": 1, "skip_reason": "Unexpected error: out of memory"},
    }
    meta = {"meta": {"version": {"json": {"major": 1}}}} if generation == 3 else {}
    devices = [{"id": 0, "name": "Big"}, {"id": 1, "name": "Small"}]
    return meta | {"devices": devices, "benchmarks": [{"name": "scan", "states": named(states)}]}


@pytest.mark.parametrize("generation", [0, 0.5, 1, 2, 3])
@pytest.mark.parametrize("noise", [0.02, None])
def test_every_generation_of_nvbench_gives_the_same_rows(load, generation, noise):
    run, axes = load(nvbench(generation, noise)), {"T": "F32", "Elements": 1024, "Ratio": 0.1}
    assert pick(run, "params", "status", "seconds", "noise", "metrics") == [
        ({"Device": 0} | axes, "ok", 1e-3, pytest.approx(noise), {"batch_time": 9e-4}),
        ({"Device": 1} | axes, "ok", 1e-3, pytest.approx(noise), {"batch_time": 9e-4}),
        ({"Device": 0}, "skipped", None, None, {}),
        ({"Device": 1}, "failed", None, None, {}),
    ]
    assert run.origin.hardware == {"device 0 name": "Big", "device 1 name": "Small"}


@pytest.mark.parametrize(("old", "new"), list(itertools.permutations([0, 0.5, 1, 2, 3], 2)))
def test_one_generation_of_nvbench_compares_with_another(load, old, new):
    slower = json.loads(json.dumps(nvbench(new)).replace("0.001", "0.002"))
    found = hr.compare(load(nvbench(old)), load(slower))
    assert [(row.params["Device"], row.ratio, row.verdict) for row in found.rows] == [
        (0, 2, "slower"),
        (1, 2, "slower"),
    ]
    assert (found.rows[0].old_noise, found.rows[0].new_noise) == pytest.approx((0.02, 0.02))
    assert [len(cases) for cases in (found.added, found.removed, found.skipped, found.failed)] == [0, 0, 1, 1]


def google_row(name, time, unit="ms", **more):
    return {"name": name, "real_time": time, "cpu_time": time / 2, "time_unit": unit} | more


GOOGLE = {
    "context": {"num_cpus": 4},
    "benchmarks": [
        google_row("new/8", 1, run_name="new/8", hits=2, bad=math.nan),
        google_row("new/8", 3000, "us", run_name="new/8", hits=4, bad=math.inf),
        google_row("new/8_mean", 2, run_name="new/8", aggregate_name="mean"),
        google_row("new/8_max", 3, run_name="new/8", aggregate_name="max"),
        google_row("only_mean", 5, run_name="only", aggregate_name="mean", repetitions=10),
        google_row("only_stddev", 1, run_name="only", aggregate_name="stddev"),
        google_row("only_cv", 0.2, run_name="only", aggregate_name="cv"),
        google_row("old_mean", 8),
        google_row("old_stddev", 2),
        google_row("running_mean", 7, "s"),
        {"name": "new_BigO", "run_name": "new", "aggregate_name": "BigO", "big_o": "N"},
        {"name": "new_RMS", "rms": 0.1},
        google_row("broken", 0, error_occurred=True, error_message="no device"),
        google_row("empty", 0),
    ],
}


def test_google_benchmark(load):
    run = load(GOOGLE)
    assert pick(run, "benchmark", "status", "reason", "seconds", "noise") == [
        ("new/8", "ok", None, pytest.approx(2e-3), pytest.approx(math.sqrt(2) / 2)),
        ("only", "ok", None, 5e-3, 0.2),
        ("old", "ok", None, 8e-3, 0.25),
        ("running_mean", "ok", None, 7, None),
        ("broken", "failed", "no device", None, None),
        ("empty", "skipped", "its time is 0", None, None),
    ]
    assert run.rows()[0]["metrics"] == pytest.approx({"cpu_time": 1e-3, "max_time": 3e-3, "hits": 3})


PYPERF = {
    "version": "1.0",
    "metadata": {"cpu_model_name": "Some CPU", "unit": "second"},
    "benchmarks": [
        {
            "metadata": {"name": "sort"},
            "runs": [{"warmups": [[1, 99]]}, {"values": [1, 2, 9]}, {"values": [3]}],
        },
        {
            "metadata": {"name": "heap", "unit": "byte"},
            "runs": [{"values": [size]} for size in (1024, 1024, 10240)],
        },
        {"metadata": {"name": "unrun"}, "runs": [{"warmups": [[1, 99]]}]},
    ],
}


def test_a_null_time_is_a_skipped_case_and_not_damage(load):
    row = {"name": "a", "real_time": None, "cpu_time": None}
    assert pick(load({"context": {}, "benchmarks": [row]}), "status") == [("skipped",)]


def test_an_unknown_time_unit_is_named(load):
    with pytest.raises(ValueError, match="time_unit is 'min', not ns, us, ms, s"):
        load({"context": {}, "benchmarks": [google_row("a", 1, "min")]})


def test_pyperf(load):
    assert pick(load(PYPERF), "status", "seconds", "noise", "trials", "metrics") == [
        ("ok", 3.75, pytest.approx(statistics.stdev([1, 2, 9, 3]) / 3.75), 2, {}),
        ("ok", None, None, 0, {"memory": 4096}),
        ("skipped", None, None, 0, {}),
    ]


PYTEST = {
    "machine_info": {"cpu": {"brand_raw": "Some CPU"}},
    "benchmarks": [
        {
            "fullname": "t.py::a[1-x0]",
            "params": {"n": 1, "x": "UNSERIALIZABLE[<X at 0x7f>]"},
            "stats": {"mean": 2, "stddev": 1, "rounds": 3, "data": [1, 2, 3]},
        },
        {"fullname": "t.py::b", "params": None, "stats": {"mean": 4, "stddev": 0, "rounds": 1}},
    ],
}


def test_pytest_benchmark(load):
    assert pick(load(PYTEST), "benchmark", "params", "seconds", "noise", "low") == [
        ("t.py::a[1-x0]", {"n": 1}, 2, 0.5, None),
        ("t.py::b", {}, 4, None, None),
    ]


HYPERFINE = {
    "results": [
        {
            "command": "ls a",
            "mean": 2,
            "stddev": 1,
            "times": [0, 2, 4],
            "exit_codes": [0] * 3,
            "parameters": {"d": "a"},
        },
        {"command": "true", "mean": 1, "stddev": None, "times": [1]},
        {"command": "true", "mean": 3, "stddev": None, "times": [3]},
        {"command": "false", "mean": 1, "times": [1, 1], "exit_codes": [0, 3]},
    ]
}


def test_hyperfine(load):
    assert pick(load(HYPERFINE), "benchmark", "params", "seconds", "reason") == [
        ("ls a", {"d": "a"}, 2, None),
        ("true", {}, 1, None),
        ("true", {"occurrence": 2}, 3, None),
        ("false", {}, None, "1 of 2 runs failed, the first with status 3"),
    ]


@pytest.mark.parametrize(
    "document",
    [
        nvbench(3) | {"meta": {"version": {"json": {"major": 2}}}},
        GOOGLE | {"context": {"json_schema_version": 2}},
        PYPERF | {"version": "2.0"},
    ],
)
def test_a_newer_format_is_refused(load, document):
    with pytest.raises(ValueError, match=r"tool\.json: .* version 2 is too new"):
        load(document)


@pytest.mark.parametrize(
    ("document", "shown"),
    [
        (nvbench(3), ["Big", "2.00%", "Same types.", "4 cases: 2 ok, 1 skipped, 1 failed."]),
        (GOOGLE, ["running_mean", "broken: no device"]),
        (PYPERF, ["heap: no time, memory 4.10 kB"]),
        (PYTEST, ["t.py::a[1-x0]", "50.00%"]),
        (HYPERFINE, ["ls a", "occurrence", "the first with status 3"]),
    ],
)
def test_show_prints_a_table_without_ranks(load, tmp_path, document, shown):
    load(document)
    table = subprocess.check_output(
        [sys.executable, "-m", "headrace", "show", tmp_path / "tool.json"], text=True
    )
    assert [text for text in shown if text not in table] == []
    assert "speed-up" not in table


def places(node):
    for key in list(node if isinstance(node, dict) else range(len(node))):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(max_examples=600)
@given(
    document=st.sampled_from([nvbench(0), nvbench(2), nvbench(3), GOOGLE, PYPERF, PYTEST, HYPERFINE]),
    damage=st.sampled_from([None, "text", -1, 0, 1e300, 10**400, math.nan, [], [1], {}, {"a": 1}, True]),
    data=st.data(),
)
def test_any_damaged_value_reads_or_gets_one_line(load, document, damage, data):
    document = copy.deepcopy(document)
    node, key = data.draw(st.sampled_from(list(places(document))))
    node[key] = damage
    try:
        run = load(document)
    except ValueError as error:
        lines = str(error).splitlines()
        assert [("tool.json: " in line) for line in lines] == [True]
    else:
        assert all(row["seconds"] is None or row["seconds"] > 0 for row in run.rows())
