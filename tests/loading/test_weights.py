"""`weights`: draws with replacement."""

import json
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from headrace import Loader
from headrace import transforms as T
from headrace._loading.order.draws import DrawCounter
from headrace._loading.order.mixing import Budget


def labels(batches):
    return [label for *_, batch in batches for label in batch.tolist()]


@pytest.mark.parametrize("compressed", [False, True])
def test_samples_come_as_often_as_their_weights_say(numbered, compressed):
    weights = np.tile([0, 1, 2, 5, 0.5, 0], 10)
    loader = Loader(numbered(60, compressed=compressed), fields=("label",), weights=weights, batch_size=60)
    epochs = [labels(loader) for _ in range(60)]
    counts = np.bincount(np.concatenate(epochs), minlength=60)
    assert {len(epoch) for epoch in epochs} == {60}
    assert not counts[weights == 0].any()
    assert stats.chisquare(counts[weights > 0], 3600 * weights[weights > 0] / weights.sum()).pvalue > 0.001


def test_balanced_makes_classes_equally_likely(folder):
    files = {
        f"{name}/{i}.jpg": b"x" for name, count in {"a": 300, "b": 20, "c": 1}.items() for i in range(count)
    }
    loader = Loader(folder(files), fields=("label",), weights="balanced")
    assert stats.chisquare(np.bincount(labels(loader) + labels(loader))).pvalue > 0.001


@given(st.lists(st.lists(st.integers(0, 5))))
def test_only_a_samples_first_draw_has_its_index_as_key_however_draws_are_chunked(chunks):
    counter, index = DrawCounter(6), [each for chunk in chunks for each in chunk]
    keys = [key for chunk in chunks for key in counter.draws(np.array(chunk, np.intp)).key.tolist()]
    assert keys == DrawCounter(6).draws(np.array(index, np.intp)).key.tolist()
    assert len(set(keys)) == len(keys)
    assert [key == each for key, each in zip(keys, index, strict=True)] == [
        each not in index[:at] for at, each in enumerate(index)
    ]


def test_each_draw_has_its_own_crop_on_any_number_of_ranks(photos):
    def crops(**options):
        [(images, keys)] = Loader(photos, T.RandomResizedCrop(8), fields=("image", "key"), **options)
        return [(key, image.tobytes()) for key, image in zip(keys, images, strict=True)]

    weights = [1, 1, 1] + [0] * 21
    drawn = crops(weights=weights)
    assert len(set(drawn)) == 24
    assert dict(reversed(drawn)).items() < dict(crops()).items()
    assert [crops(weights=weights, rank=rank, world_size=3) for rank in range(3)] == [
        drawn[r::3] for r in range(3)
    ]


@settings(max_examples=25, deadline=None)
@given(compressed=st.booleans(), world_size=st.integers(1, 3), stop=st.integers(0, 8))
def test_it_resumes_exactly_and_streams_get_the_same_draws(numbered, compressed, world_size, stop):
    def make(compressed):
        options = {
            "weights": np.arange(17),
            "batch_size": 2,
            "rank": world_size - 1,
            "world_size": world_size,
        }
        return Loader(numbered(17, compressed=compressed), T.RandomResizedCrop(4), **options)

    first, second = make(compressed), make(compressed)
    batches = list(islice(first, min(stop, len(first) - 1)))
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    np.testing.assert_equal(batches + list(second), list(make(False)))


def test_a_sample_without_weight_never_stands_in_for_a_bad_one(numbered):
    options = {"weights": [1, 1] + [0] * 18, "batch_size": 1, "on_error": "skip", "rank": 0, "world_size": 2}
    assert Counter(labels(Loader(numbered(20, bad={0}), **options))) == {1: 10}


def test_a_state_is_refused_for_other_weights(numbered):
    shards = numbered(4)
    for saved, here, message in [
        ([1, 2, 3, 4], [1, 2, 3, 5], "had other weights"),
        (None, [1, 2, 3, 4], "had no weights"),
        ([1, 2, 3, 4], None, "had the argument weights"),
    ]:
        state = Loader(shards, weights=saved, shuffle=True).state_dict()
        with pytest.raises(ValueError, match=message):
            Loader(shards, weights=here, shuffle=True).load_state_dict(state)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "weights has 2 numbers, and the source has 3 samples"),
        ([[1, 2, 3]], r"weights has the shape \(1, 3\)"),
        ([1, np.nan, 1], r"weights\[1\] is nan"),
        ([1, 1, np.inf], r"weights\[2\] is inf"),
        ([-1, 1, 1], r"weights\[0\] is -1"),
        ([0, 0, 0], "weights are all zero"),
        ({0: 1}, "one number for each sample"),
        ("balance", "not 'balance'"),
        ("balanced", "needs labels that are classes"),
    ],
)
def test_wrong_weights_are_named(folder, weights, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Loader(folder({f"{i}.jpg": b"x" for i in range(3)}), weights=weights)


@pytest.mark.parametrize("order", [{"weights": [1] * 12}, {"sampler": range(12)}])
def test_a_stream_too_large_for_memory_is_refused_with_a_remedy_that_works(numbered, monkeypatch, order):
    monkeypatch.setattr(Loader, "_budget", Budget(10_000, 1000))
    with pytest.raises(ValueError, match=r"plain \.tar, or pass shuffle_buffer=12 "):
        Loader(numbered(12, compressed=True), **order)
    assert labels(Loader(numbered(12, compressed=True), shuffle_buffer=12, **order)) == labels(
        Loader(numbered(12), **order)
    )
