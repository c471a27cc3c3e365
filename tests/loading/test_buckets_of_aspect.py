"""`AspectBuckets` makes batches of like shape, in step on all ranks, that resume exactly."""

import json
import shutil
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image

import headrace as hr
from headrace import transforms as T

SIZES = [(8, 8), (6, 12), (12, 6)]
SHAPES = [(20, 21), (10, 22), (30, 16), (9, 9), (11, 19), (40, 40), (14, 15)]
BUCKETS = [0, 1, 2, 0, 1, 0, 0]
COUNT = 35


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("shapes")
    for number in range(COUNT):
        Image.new("L", SHAPES[number % 7][::-1], number).save(root / f"{number:02}.png")
    return root


def bucketed(source, **options):
    return hr.Loader(source, T.AspectBuckets(SIZES), fields=("image", "index"), workers=1, **options)


def numbers(batches):
    """Each batch's samples, checked against their pixels and their bucket."""
    found = []
    for images, index in batches:
        assert images[:, 0, 0, 0].tolist() == index.tolist()
        assert {SIZES[BUCKETS[number % 7]] for number in index} == {images.shape[1:3]}
        found.append(index.tolist())
    return found


OPTIONS = st.fixed_dictionaries(
    {"batch_size": st.integers(1, 5), "shuffle": st.booleans(), "drop_last": st.booleans()}
)


@settings(max_examples=40)
@given(options=OPTIONS, world_size=st.integers(1, 4))
def test_all_ranks_get_as_many_batches_and_together_every_sample(root, options, world_size):
    loaders = [bucketed(root, rank=rank, world_size=world_size, **options) for rank in range(world_size)]
    epochs = [numbers(loader) for loader in loaders]
    assert list(map(len, epochs)) == list(map(len, loaders))
    assume(options["batch_size"] > 1 or options["shuffle"])  # Or there may be no batch to split.
    assert len(set(map(len, epochs))) == 1
    times = Counter(number for epoch in epochs for batch in epoch for number in batch)
    if options["drop_last"]:
        assert {len(batch) for epoch in epochs for batch in epoch} == {options["batch_size"]}
    else:
        assert len(times) == COUNT
    if not options["shuffle"] or world_size == 1:
        assert max(times.values()) == 1


@settings(max_examples=40)
@given(options=OPTIONS, worlds=st.tuples(st.integers(1, 3), st.integers(1, 3)), done=st.integers(1, 2))
def test_a_state_resumes_exactly_and_on_other_ranks(root, options, worlds, done):
    def ranks(world_size):
        return [
            bucketed(root, rank=r, world_size=world_size, repeat_samples=False, **options)
            for r in range(world_size)
        ]

    stopped, resumed = map(ranks, worlds)
    passes = list(map(iter, stopped))
    before = [numbers(islice(each, done)) for each in passes]
    assume(done < len(stopped[0]))
    for loader in resumed:
        loader.load_state_dict(json.loads(json.dumps(stopped[0].state_dict())))
        loader.set_epoch(0)
    after = list(map(numbers, resumed))
    if worlds[0] == worlds[1]:
        assert after == list(map(numbers, passes))
    seen = [number for epoch in before + after for batch in epoch for number in batch]
    assert len(seen) == len(set(seen))
    assert options["drop_last"] or len(seen) == COUNT


def test_each_epoch_has_other_batches_and_the_fields_change_none(root):
    loader = bucketed(root, batch_size=4, shuffle=True)
    first = numbers(loader)
    assert first != numbers(loader)
    places = hr.Loader(root, T.AspectBuckets(SIZES), fields=("index",), batch_size=4, shuffle=True)
    assert [index.tolist() for (index,) in places] == first


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_archives_give_batches_of_like_shape_too(root, tmp_path, kind):
    loader = hr.Loader(shutil.make_archive(tmp_path / "a", kind, root), T.AspectBuckets(SIZES), shuffle=True)
    assert sorted(images.shape[:3] for images, _ in loader) == [(5, 12, 6), (10, 6, 12), (20, 8, 8)]


def test_weights_hold_within_and_between_buckets(root):
    weights = np.zeros(COUNT)
    weights[[0, 3, 2]] = 1, 3, 3
    loader = bucketed(root, weights=weights, batch_size=4)
    epochs = [numbers(loader) for _ in range(20)]
    assert {len(epoch) for epoch in epochs} == {len(loader)}
    times = Counter(number for epoch in epochs for batch in epoch for number in batch)
    assert times.keys() == {0, 2, 3}
    np.testing.assert_allclose([times[0], times[3], times[2]], [100, 300, 300], atol=30)


@pytest.mark.parametrize("options", [{"drop_last": True}, {"shuffle": True}, {}])
def test_bad_samples_leave_the_ranks_in_step(root, tmp_path, options):
    damaged = shutil.copytree(root, tmp_path / "damaged")
    for number in (0, 1, 3):
        (damaged / f"{number:02}.png").write_bytes(b"no image")
    options = options | {"batch_size": 3, "on_error": "skip", "world_size": 2}
    epochs = [numbers(bucketed(damaged, rank=rank, **options)) for rank in range(2)]
    assert len(epochs[0]) == len(epochs[1]) == len(bucketed(damaged, rank=0, **options))
    assert "drop_last" not in options or {len(batch) for epoch in epochs for batch in epoch} == {3}


def test_a_turned_photo_goes_by_its_upright_shape(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (20, 10)).save(tmp_path / "turned.jpg", exif=exif)
    Image.new("RGB", (10, 20)).save(tmp_path / "upright.jpg")
    [(images, _)] = hr.Loader(tmp_path, T.AspectBuckets(SIZES), exif_orientation=True)
    assert images.shape == (2, 12, 6, 3)


def test_a_sampler_or_other_buckets_are_refused(root):
    with pytest.raises(ValueError, match="both decide the order"):
        bucketed(root, sampler=range(4))
    with pytest.raises(ValueError, match="it had other AspectBuckets"):
        hr.Loader(root, T.AspectBuckets(SIZES[:2])).load_state_dict(bucketed(root).state_dict())
