"""The rule of `ab`, against SciPy and against counting every sequence of coin tosses."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from headrace._results.comparison.pair import Pair, Side
from headrace._results.sequential import RISK, SequentialJudge, fewest_pairs, ranks


def pair(old, new, threshold=0.05):
    sides = (Side(float(np.median(figures)), list(figures)) for figures in (old, new))
    return Pair("b", {}, "time", "s", True, *sides, threshold)


def judge(old, new, most_pairs=40, **options):
    return SequentialJudge(most_pairs)([pair(old, new, **options)]).judgements[0]


@pytest.mark.parametrize("rows", [1, 3, 20])
def test_of_all_sequences_of_tosses_few_ever_leave_the_interval(rows):
    heads = np.array(list(itertools.product((0, 1), repeat=16))).cumsum(axis=1)
    fewer = np.minimum(heads, np.arange(1, 17) - heads)
    missed = (fewer < ranks(16, rows)[1:]).any(axis=1).mean()
    assert RISK / rows / 3 < missed <= RISK / rows  # So few tosses can spend the risk only in coarse steps.


@pytest.mark.parametrize(("most_pairs", "rows"), [(40, 1), (40, 20), (300, 1)])
def test_long_walks_leave_the_interval_as_often_as_the_risk_allows(most_pairs, rows):
    walks = 60_000
    heads = np.random.default_rng(0).integers(2, size=(walks, most_pairs), dtype=np.int16).cumsum(axis=1)
    fewer = np.minimum(heads, np.arange(1, most_pairs + 1) - heads)
    missed = (fewer < ranks(most_pairs, rows)[1:]).any(axis=1).sum()
    least, most = stats.binom.ppf([0.001, 0.999], walks, [0.7 * RISK / rows, RISK / rows])
    assert least <= missed <= most


@pytest.mark.parametrize("pairs", [10, 15, 40])
def test_the_interval_is_scipys_for_a_median_at_a_stricter_level(pairs):
    old, new = np.random.default_rng(pairs).lognormal(size=(2, pairs))
    level = 2 * stats.binom.cdf(ranks(40, 1)[pairs] - 1, pairs, 0.5)
    expected = stats.quantile_test(new / old).confidence_interval(1 - level * 1.0001)
    found = judge(old, new)
    assert level < RISK
    assert (found.low, found.high) == pytest.approx(tuple(expected))
    assert np.log(found.ratio) == pytest.approx(np.median(np.log(new / old)))


@pytest.mark.parametrize("rows", [1, 2, 20, 100_000])
def test_the_fewest_pairs_are_the_lowest_limit_that_gives_an_interval(rows):
    fewest = fewest_pairs(rows)
    assert ranks(fewest, rows)[-1] == 1
    assert not any(ranks(fewest - 1, rows))


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [
        ([1.08, 1.12] * 5, "slower"),
        ([0.88, 0.92] * 5, "faster"),
        ([0.97, 1.03] * 5, "same"),
        ([1.02, 1.03] * 5, "same"),
        ([0.9, 1.1] * 5, "inconclusive"),
        ([1.01, 1.07] * 5, "inconclusive"),
        ([3.0] * 5, "inconclusive"),
    ],
)
def test_verdicts_hold_on_a_machine_that_drifts(ratios, verdict):
    old = 2.0 ** np.arange(len(ratios))
    found = judge(old, old * ratios)
    assert found.verdict == verdict
    assert bool(found.advice) == (verdict == "inconclusive")


def test_a_case_that_drops_out_does_not_give_its_risk_to_the_others():
    rule, clear = SequentialJudge(40), pair([1] * 10, [2] * 10)
    rule([clear] * 20)
    assert rule([clear]).judgements[0].verdict == "inconclusive"
    assert SequentialJudge(40)([clear]).judgements[0].verdict == "slower"


def test_a_metric_that_is_zero_gets_a_verdict_without_a_ratio():
    assert judge([0] * 10, [0] * 10).verdict == "same"
    assert (judge([0] * 10, [3] * 10).verdict, judge([0] * 10, [3] * 10).ratio) == ("slower", None)


def test_figures_that_are_out_of_step_are_not_paired():
    found = judge([1] * 10, [2] * 9)
    assert (found.verdict, found.ratio) == ("inconclusive", None)


@pytest.mark.parametrize(
    ("ratios", "suspect"),
    [
        ([0.9, 1.3, 1.5] * 10, True),
        ([0.9, 1.0, 1.1] * 10, False),
        ([1.0, 1.0, 3.0] * 10, True),
        ([1.0, 1 / 3, 3.0] * 10, False),
        ([1.0] * 28 + [3.0] * 2, False),
    ],
)
def test_an_unclear_slowdown_and_one_of_some_trials_are_suspect(ratios, suspect):
    found = judge([1] * len(ratios), ratios)
    assert (found.verdict != "slower", found.suspect) == (True, suspect)


def test_a_rate_is_slower_when_it_falls():
    halved = replace(pair([2] * 10, [1] * 10), unit="B/s", timed=False)
    [found] = SequentialJudge(40)([halved]).judgements
    assert (found.verdict, found.ratio) == ("slower", pytest.approx(0.5))


def test_advice_asks_for_more_pairs_only_where_they_can_help():
    assert "--max-pairs 80" in judge([1] * 40, [0.94, 1.06] * 20).advice
    assert "--max-pairs" not in judge([1] * 40, [0.99, 1.01] * 20, threshold=0).advice
