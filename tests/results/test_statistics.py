import random

import numpy as np
import pytest
from scipy import stats

from headrace._results.statistics import estimate


@pytest.mark.parametrize("trials", [2, 3, 4, 5, 6, 8, 11, 20, 100, 1500])
def test_the_interval_is_scipys_for_a_median_or_else_the_range(trials):
    values = np.random.default_rng(trials).lognormal(size=trials)
    found = estimate(values.tolist())
    expected = (
        stats.quantile_test(values).confidence_interval(0.9) if trials >= 5 else (min(values), max(values))
    )
    assert (found.value, found.low, found.high) == (np.median(values), *expected)
    assert (found.confidence >= 0.9) == (trials >= 5)


@pytest.mark.parametrize("trials", [2, 3, 5, 12])
def test_intervals_hold_the_true_median_as_often_as_they_say_under_skewed_noise(trials):
    noise = random.Random(0)
    found = [estimate([noise.paretovariate(1) for _ in range(trials)]) for _ in range(4000)]
    assert np.mean([e.low <= 2 <= e.high for e in found]) == pytest.approx(found[0].confidence, abs=0.025)


def test_equal_contenders_are_rarely_told_apart_in_five_rounds():
    noise = random.Random(0)
    found = [estimate([noise.lognormvariate(0, 0.3) for _ in range(5)]) for _ in range(4000)]
    pairs = zip(found[::2], found[1::2], strict=True)
    assert np.mean([a.clearly_below(b) or b.clearly_below(a) for a, b in pairs]) < 0.02


@pytest.mark.parametrize(
    ("faster", "slower", "told_apart"),
    [
        ([1.0] * 5, [1.01] * 5, False),
        ([1.0] * 5, [1.03] * 5, True),
        ([1, 1, 1, 1, 3], [2] * 5, False),
        ([1.0], [1.2], False),
        ([1.0], [1.3], True),
        ([1.0, 1.2], [8, 90], True),
    ],
)
def test_a_difference_must_be_steady_and_large_enough(faster, slower, told_apart):
    assert estimate(faster).clearly_below(estimate(slower)) == told_apart
    assert not estimate(slower).clearly_below(estimate(faster))
