"""Order, randomness and the batches themselves."""

import collections
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from headrace import Loader
from headrace import transforms as T

TRAIN = [T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToTensor(), T.ImageNetNormalize()]


def training(photos, **options):
    return Loader(photos, TRAIN, **{"shuffle": True, "fields": ("key", "image", "label")} | options)


def samples_of(batches):
    return [
        (key, image.tobytes(), label) for batch in batches for key, image, label in zip(*batch, strict=True)
    ]


@settings(max_examples=25)
@given(workers=st.integers(1, 9), batch_size=st.integers(1, 30), index_memory=st.sampled_from([0, 5e3, None]))
def test_epochs_do_not_depend_on_workers_batches_or_the_index(photos, workers, batch_size, index_memory):
    with (
        training(photos, workers=1) as plain,
        training(photos, workers=workers, batch_size=batch_size, index_memory=index_memory) as other,
    ):
        for _ in range(3):
            assert samples_of(other) == samples_of(plain)


def test_all_instruction_sets_give_the_same_batches(photos, monkeypatch):
    best = samples_of(training(photos))
    monkeypatch.setenv("HEADRACE_ISA", "scalar")
    loader = training(photos)
    assert samples_of(loader) == best
    assert loader.stats().isa == "scalar"


def test_an_unknown_instruction_set_is_refused(photos, monkeypatch):
    monkeypatch.setenv("HEADRACE_ISA", "mmx")
    with pytest.raises(ValueError, match="HEADRACE_ISA=mmx: not one of"):
        Loader(photos)


def test_each_epoch_and_seed_has_every_sample_once_in_a_new_order_with_new_crops(photos):
    loader = training(photos)
    epochs = [samples_of(loader), samples_of(loader), samples_of(training(photos, seed=1))]
    expected = sorted(
        (str(path.relative_to(photos)), "abc".index(path.parent.name)) for path in photos.glob("*/*")
    )
    for epoch in epochs:
        assert sorted((key, label) for key, _, label in epoch) == expected
    assert len({tuple(key for key, _, _ in epoch) for epoch in epochs}) == 3
    assert len({image for epoch in epochs for _, image, _ in epoch}) == 3 * 24


def test_set_epoch_repeats_an_epoch(photos):
    loader = training(photos)
    epochs = [samples_of(loader) for _ in range(3)]
    loader.set_epoch(1)
    assert [samples_of(loader), samples_of(loader)] == epochs[1:]


def test_all_orders_are_equally_likely(folder):
    loader = Loader(folder({f"{i}.jpg": b"" for i in range(4)}), shuffle=True, fields=("key",))
    counts = collections.Counter(tuple(keys) for _ in range(4800) for (keys,) in loader)
    assert len(counts) == 24
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize(("drop_last", "sizes"), [(False, [10, 10, 4]), (True, [10, 10])])
def test_shapes_and_length(photos, drop_last, sizes):
    loader = Loader(photos, T.CenterCrop((8, 12)), batch_size=10, drop_last=drop_last)
    assert len(loader) == len(sizes)
    assert [(x.shape, x.dtype, y.shape, y.dtype) for x, y in loader] == [
        ((size, 8, 12, 3), np.uint8, (size,), np.int64) for size in sizes
    ]


def test_without_a_transform_images_come_as_they_are(photos, pillow):
    for (image,), (key,) in Loader(photos, batch_size=1, fields=("image", "key")):
        np.testing.assert_array_equal(image, pillow((photos / key).read_bytes()))
    with pytest.raises(ValueError, match=r"a/00\.jpg is 90x200 and a/03\.jpg is 111x185; add a transform"):
        list(Loader(photos, on_error="skip"))


def test_a_view_of_a_batch_outlives_later_epochs_and_the_loader(photos):
    with training(photos, batch_size=2) as loader:
        views = [images[1, 2] for _, images, _ in loader]
        copies = [view.copy() for view in views]
        for _ in range(3):
            collections.deque(loader, maxlen=0)
    del loader
    np.testing.assert_array_equal(views, copies)


def test_released_buffers_are_used_again(photos):
    loader = training(photos, batch_size=8, workers=1)
    assert len({images.ctypes.data for _ in range(20) for _, images, _ in loader}) <= 4


def test_epochs_may_overlap_within_a_thread_and_across_threads(photos):
    one_by_one, overlapping = training(photos, batch_size=3), training(photos, batch_size=3)
    expected = [samples_of(one_by_one) for _ in range(6)]
    pairs = list(zip(overlapping, overlapping, strict=True))
    assert [samples_of(pair[i] for pair in pairs) for i in range(2)] == expected[:2]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(samples_of, [iter(overlapping) for _ in range(4)])) == expected[2:]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"batch_size": 0}, ValueError, "batch_size must be at least 1"),
        ({"workers": 0}, ValueError, "workers must be between 1 and"),
        ({"workers": "2"}, TypeError, "workers must be a whole number"),
        ({"seed": -1}, ValueError, "seed must be between"),
        ({"on_error": "ignore"}, ValueError, "on_error must be"),
        ({"fields": ("image", "colour")}, ValueError, "fields names .colour."),
        ({"batch_size": 25, "drop_last": True}, ValueError, "leaves no batch"),
    ],
)
def test_bad_arguments_are_refused_with_the_reason(photos, options, error, message):
    with pytest.raises(error, match=message):
        Loader(photos, **options)
