"""Another tool's mean gives way to its samples or its median where outliers have spoilt it."""

import json

import numpy as np
import pytest

import headrace as hr


def hyperfine(times):
    figures = {"mean": times.mean(), "stddev": times.std(ddof=1), "times": list(times)}
    return {"results": [{"command": "ls"} | figures]}


def pytest_benchmark(times):
    first, middle, third = np.quantile(times, [0.25, 0.5, 0.75])
    stats = {"mean": times.mean(), "stddev": times.std(ddof=1), "rounds": len(times)}
    stats |= {"median": middle, "min": times.min(), "iqr": third - first}
    return {"machine_info": {}, "benchmarks": [{"fullname": "t.py::a", "stats": stats}]}


def google_repetitions(times):
    return {"context": {}, "benchmarks": [{"name": "a", "real_time": t, "time_unit": "s"} for t in times]}


def pyperf(times):
    runs = [{"values": list(values)} for values in times.reshape(-1, 2)]
    return {"version": "1.0", "benchmarks": [{"metadata": {"name": "a"}, "runs": runs}]}


def nvbench(times):
    first, middle, third = np.quantile(times, [0.25, 0.5, 0.75])
    figures = {"mean": times.mean(), "stdev/relative": times.std(ddof=1) / times.mean(), "median": middle}
    figures = {f"time/gpu/{tag}": v for tag, v in (figures | {"iqr/absolute": third - first}).items()}
    summaries = [
        {"tag": f"nv/cold/{tag}", "data": [{"name": "value", "type": kind, "value": str(value)}]}
        for kind, values in (("float64", figures), ("int64", {"sample_size": len(times)}))
        for tag, value in values.items()
    ]
    return {"meta": {}, "devices": [], "benchmarks": [{"name": "a", "states": [{"summaries": summaries}]}]}


@pytest.fixture(params=[hyperfine, pytest_benchmark, google_repetitions, pyperf, nvbench])
def compare(request, tmp_path):
    def compare(old, new):
        for name, times in (("old", old), ("new", new)):
            (tmp_path / name).write_text(json.dumps(request.param(times)))
        return hr.compare(tmp_path / "old", tmp_path / "new")

    return compare


def samples(seconds, outliers=0, size=25):
    times = seconds * np.random.default_rng(0).normal(1, 0.005, 100)
    times[:outliers] *= size
    return times


def test_outliers_in_the_old_run_do_not_hide_a_slowdown(compare):
    old, new = samples(1, outliers=2), samples(1.4)
    assert new.mean() < old.mean()
    [row] = compare(old, new).rows
    assert (row.verdict, row.old, row.new) == ("slower", pytest.approx(np.median(old)), np.median(new))


def test_outliers_in_the_new_run_raise_no_alarm(compare):
    found = compare(samples(1), samples(1, outliers=2))
    assert (found.rows[0].verdict, found.passed) == ("same", True)
    assert any("medians" in note for note in found.notes)


def test_a_slow_path_that_leaves_the_median_alone_does_not_pass(compare):
    assert not compare(samples(1), samples(1, outliers=20, size=5)).passed


def test_a_sound_mean_stays(compare):
    old = samples(1)
    found = compare(old, samples(1.2))
    assert found.rows[0].old == pytest.approx(old.mean(), rel=1e-12)
    assert not any("medians" in note for note in found.notes)
