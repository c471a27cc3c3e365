"""From trials to figures, ranks and ties."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace._results.case import Case
from headrace._results.run import Run
from headrace._results.trial import Measurement, Trial


def case(name, medians, *, size=1, status="ok", **work):
    trials = [
        Trial(status=status, measurements=[Measurement(name="time", samples=[m], **work)]) for m in medians
    ]
    return Case(benchmark="b", workload={"size": size}, knobs={"name": name}, trials=trials)


def column(key, *cases):
    return {row["params"]["name"]: row[key] for row in Run(cases=list(cases)).rows()}


def test_a_trial_counts_once_however_many_samples_it_has():
    trials = [
        Trial(status="ok", measurements=[Measurement(name="t", samples=s)])
        for s in ([9] * 99, [1, 2, 50], [3])
    ]
    [row] = Run(cases=[Case(benchmark="b", trials=trials)]).rows()
    assert (row["seconds"], row["low"], row["high"], row["rate"]) == pytest.approx((3, 2, 9, 1 / 3))


def test_ties_share_a_rank_and_speed_ups_are_over_the_slowest():
    cases = case("slow", [8] * 5), case("a", [1, 2, 2, 2, 3]), case("b", [2.5] * 5)
    assert column("rank", *cases) == {"a": 1, "b": 1, "slow": 3}
    assert column("speedup", *cases) == {"a": 4, "b": 3.2, "slow": 1}


def test_a_wrong_case_keeps_its_time_but_has_no_rank_and_a_failed_one_has_neither():
    cases = case("right", [2]), case("wrong", [1], status="wrong"), case("failed", [1], status="failed")
    assert column("rank", *cases) == {"right": 1, "wrong": None, "failed": None}
    assert column("seconds", *cases) == {"right": 2, "wrong": 1, "failed": None}


def test_an_unranked_case_keeps_its_time_and_changes_no_others_rank_or_speed_up():
    fast, slow = case("fast", [1, 1]), case("slow", [9])
    for each in (fast, slow):
        each.trials.append(
            Trial(status="ok", measurements=each.trials[0].measurements, unranked=["other work"])
        )
    cases = fast, slow, case("a", [2]), case("b", [4])
    assert column("rank", *cases) == {"a": 1, "b": 2, "fast": None, "slow": None}
    assert column("speedup", *cases) == {"a": 2, "b": 1, "fast": None, "slow": None}
    assert column("seconds", *cases)["fast"] == 1


def test_an_axis_that_is_none_does_not_make_another_case():
    old, new, cold = (Case(benchmark="b", workload=w) for w in ({}, {"cache": None}, {"cache": "cold"}))
    assert old.key == new.key != cold.key


def test_one_bad_trial_spoils_the_case():
    flaky = case("flaky", [1, 1, 1])
    flaky.trials.append(Trial(status="timeout", reason="hung"))
    assert (column("status", flaky), column("rank", flaky)) == ({"flaky": "timeout"}, {"flaky": None})


def test_workloads_are_ranked_apart():
    assert column("rank", case("small", [1], size=1), case("large", [9], size=2)) == {"small": 1, "large": 1}


def test_calls_that_do_different_amounts_are_ranked_by_rate_and_other_units_not_at_all():
    cases = case("one", [1], items=1), case("batch", [2], items=64), case("bytes", [1], nbytes=1e9)
    assert column("rank", *cases) == {"batch": 1, "one": 2, "bytes": None}
    assert column("unit", *cases) == {"batch": "items/s", "one": "items/s", "bytes": "B/s"}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.floats(1e-9, 1e3), min_size=1, max_size=9), min_size=1, max_size=8))
def test_ranks_follow_the_times_and_each_interval_holds_its_figure(medians):
    rows = Run(cases=[case(n, values) for n, values in enumerate(medians)]).rows()
    for key in ("rank", "seconds"):
        assert [row[key] for row in rows] == sorted(row[key] for row in rows)
    assert (rows[0]["rank"], rows[-1]["speedup"]) == (1, 1)
    assert all(row["low"] is None or row["low"] <= row["seconds"] <= row["high"] for row in rows)
