import math

import numpy as np
import pytest
from scipy import stats

import headrace as hr
from headrace._results.comparison import evidence, rule
from headrace._results.comparison.student import critical_value
from headrace._results.trial import Metric


def only_row(old, new, **options):
    [row] = hr.compare(old, new, **options).rows
    return row


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 7, 8, 39, 200])
@pytest.mark.parametrize("tail", [0.025, 1e-4, 1e-8])
def test_critical_values_agree_with_scipy(tail, freedom):
    assert critical_value(tail, freedom) == pytest.approx(stats.t.isf(tail, freedom), rel=1e-6)


@pytest.mark.parametrize(("threshold", "tail"), [("5%", 0.01), ("50%", 0.025)])
def test_without_the_allowances_the_interval_is_welchs(make, monkeypatch, threshold, tail):
    old, new = [1.0, 1.1, 0.9, 1.3, 1.05], [1.2, 1.9, 1.4, 1.1, 1.6, 1.5, 1.3]
    runs = make.run(make.case(seconds=old)), make.run(make.case(seconds=new))
    allowed = only_row(*runs, threshold=threshold)
    monkeypatch.setattr(evidence, "_DRIFT_VARIANCE", 0.0)
    monkeypatch.setattr(rule, "_STEADY", math.inf)
    row = only_row(*runs, threshold=threshold)
    welch = stats.ttest_ind(np.log(new), np.log(old), equal_var=False)
    error = (np.log(new).mean() - np.log(old).mean()) / welch.statistic
    assert row.ratio == pytest.approx(np.median(new) / np.median(old))
    assert math.log(row.high / row.ratio) == pytest.approx(stats.t.isf(tail, int(welch.df)) * error)
    assert row.old_noise == pytest.approx(stats.variation(old, ddof=1))
    assert allowed.low < row.low < row.high < allowed.high


@pytest.mark.parametrize(
    ("factor", "threshold", "verdict"),
    [
        (1.0, "5%", "same"),
        (1.1, "5", "slower"),
        (0.9, "5%", "faster"),
        (1.1, "20%", "same"),
        (3, "500", "same"),
    ],
)
def test_quiet_runs_are_held_to_the_threshold(make, factor, threshold, verdict):
    row = only_row(make.run(make.case()), make.run(make.case(seconds=factor)), threshold=threshold)
    assert (row.verdict, row.advice) == (verdict, None)
    assert row.low < factor < row.high


def test_a_slowdown_of_every_case_is_not_mistaken_for_drift(make):
    old, new = (make.run(*(make.case(f"b{i}", s, probe_seconds=1e-3) for i in range(100))) for s in (1, 1.2))
    assert hr.compare(old, new).counts["slower"] == 100


@pytest.mark.parametrize(("factor", "verdict"), [(1.3, "inconclusive"), (2.0, "slower"), (1.0, "same")])
def test_a_slower_probe_explains_a_slowdown_up_to_its_own_size(make, factor, verdict):
    old = make.run(make.case(probe_seconds=1e-3))
    comparison = hr.compare(old, make.run(make.case(seconds=factor, probe_seconds=1.3e-3)))
    assert (comparison.rows[0].verdict, comparison.rows[0].ratio) == (verdict, factor)
    assert any("probe took 1.30×" in note for note in comparison.notes)


def test_the_probe_does_not_excuse_a_slower_interpreter(make):
    new = make.run(make.case(seconds=1.3, probe_seconds=1.3e-3), python="CPython 3.13.0")
    assert only_row(make.run(make.case(probe_seconds=1e-3)), new).verdict == "slower"


def test_a_large_change_is_claimed_where_the_processes_do_not_overlap(make):
    def row(slowest):
        old, new = make.case(seconds=[1, 1, slowest]), make.case(seconds=[3, 3, 6])
        return only_row(make.run(old), make.run(new))

    assert (row(2).verdict, row(2).rule, row(2).low) == ("slower", "large change", pytest.approx(3 / 2))
    assert (row(9).verdict, row(9).suspect) == ("inconclusive", True)


def test_taking_the_advice_settles_the_row(make):
    def row(count):
        shape = np.exp(0.02 * stats.zscore(np.arange(count), ddof=1))
        return only_row(*[make.run(make.case(seconds=shape.tolist()))] * 2)

    assert (row(3).verdict, row(3).advice) == ("inconclusive", "About 5 rounds a side should settle this.")
    assert row(5).verdict == "same"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ((1.0,), (2.0,), "slower"),
        ((2.0,), (1.0,), "faster"),
        ((1.0,), (1.3,), "inconclusive"),
        ((1.0,), (1.0,), "inconclusive"),
        ((1.0, 0.2, 2), (2.0, 0.4, 2), "slower"),
        ((1.0, 0.1), (2.0,), "slower"),
        ((1.0, 0.9, 10), (2.0, 1.5, 10), "inconclusive"),
        ((1.0, 0.01, 1000), (1.15, 0.01, 1000), "slower"),
        ((1.0, 0.001, 1000), (1.07, 0.001, 1000), "inconclusive"),
        ((1.0, 0.01, 1000), (1.01, 0.01, 1000), "same"),
        ((1.0, 0.0, 5), (1.0, 0.0, 5), "same"),
        ((1e-30, 1e30, 2), (1e-29, 1e30, 2), "inconclusive"),
    ],
)
def test_a_mean_with_or_without_its_noise(make, old, new, verdict):
    row = only_row(make.foreign(*old), make.foreign(*new))
    assert (row.verdict, row.ratio) == (verdict, new[0] / old[0])
    assert bool(row.advice) == (verdict == "inconclusive")


@pytest.mark.parametrize(
    ("old", "new", "unit", "ratio", "verdict"),
    [(4, 8, "B", 2, "slower"), (4, 8, "B/s", 2, "faster"), (0, 0, "", 1, "same"), (0, 3, "", None, "slower")],
)
def test_more_of_a_metric_is_worse_unless_it_is_a_rate(make, old, new, unit, ratio, verdict):
    runs = (make.run(make.case(metrics={"m": Metric(value=value, unit=unit)})) for value in (old, new))
    row = only_row(*runs, metric="m")
    assert (row.old, row.new, row.unit, row.ratio, row.verdict) == (old, new, unit, ratio, verdict)
