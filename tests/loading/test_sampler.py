"""`sampler`: the user's own indices."""

from itertools import count, cycle, islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace import Loader
from headrace import transforms as T


def labels(batches):
    return [label for *_, batch in batches for label in batch.tolist()]


@pytest.fixture(autouse=True, scope="module")
def small_chunks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("headrace._loading.order.sampled._INDICES_AT_ONCE", 5)
        patch.setattr("headrace._loading.order.sampled._LEAST_BATCHES_AT_ONCE", 2)
        yield


class Unsized:
    def __init__(self, start):
        self.start = start

    def __iter__(self):
        return iter(self.start())


@settings(max_examples=50, deadline=None)
@given(
    indices=st.lists(st.integers(0, 8), min_size=4, max_size=25),
    compressed=st.booleans(),
    options=st.fixed_dictionaries({"batch_size": st.integers(1, 4), "drop_last": st.booleans()}),
    ranks=st.sampled_from([{}, {"rank": 1, "world_size": 3}]),
    kind=st.sampled_from([list, np.array, iter, lambda indices: Unsized(lambda: indices)]),
    stop=st.integers(0, 9),
)
def test_the_indices_come_as_given_and_resume_with_the_same_crops(
    numbered, indices, compressed, options, ranks, kind, stop
):
    def make(sampler):
        return Loader(shards, T.RandomResizedCrop(4), sampler=sampler, workers=1, **options, **ranks)

    shards, dropped = (
        numbered(9, compressed=compressed),
        options["drop_last"] * len(indices) % options["batch_size"],
    )
    whole = list(listed := make(indices))
    assert (labels(whole), len(listed)) == (indices[: len(indices) - dropped], len(whole))
    first, second = make(kind(indices)), make(kind(indices))
    batches = list(islice(first, min(stop, len(whole) - 1)))
    second.load_state_dict(first.state_dict())
    np.testing.assert_equal(batches + list(second), whole)


def test_a_sample_that_comes_again_gets_another_crop(photos):
    crops = [
        image.tobytes()
        for images, _ in Loader(photos, T.RandomResizedCrop(8), sampler=[0] * 9, batch_size=2)
        for image in images
    ]
    assert len(set(crops)) == 9
    assert crops[0] == next(iter(Loader(photos, T.RandomResizedCrop(8))))[0][0].tobytes()


def test_pytorchs_samplers_are_told_the_epoch_or_tell_it(numbered):
    data = pytest.importorskip("torch.utils.data")
    given_one, reference = (data.DistributedSampler(range(20), 2, 1) for _ in range(2))
    loader = Loader(numbered(20), sampler=given_one, batch_size=3, rank=1, world_size=2)
    for epoch, teller in [
        (0, None),
        (1, None),
        (7, loader.sampler),
        (8, None),
        (3, given_one),
        (4, None),
        (0, loader),
    ]:
        if teller is not None:
            teller.set_epoch(epoch)
        reference.set_epoch(epoch)
        assert labels(loader) == list(reference)
    assert sorted(labels(Loader(numbered(9), sampler=data.SubsetRandomSampler([7, 2, 5])))) == [2, 5, 7]


def test_an_endless_sampler_has_no_len_and_never_ends(numbered):
    loader = Loader(numbered(5), sampler=Unsized(lambda: cycle(range(5))), batch_size=3)
    with pytest.raises(TypeError, match="its sampler has none"):
        len(loader)
    assert labels(islice(loader, 20)) == labels(islice(loader, 20)) == list(range(5)) * 12


def test_an_iterator_goes_on_where_the_last_pass_stopped_until_it_is_used_up(numbered):
    endless = Loader(numbered(7), sampler=(n % 7 for n in count()), batch_size=2)
    assert labels(islice(endless, 3)) + labels(islice(endless, 4)) == list(range(7)) * 2
    loader = Loader(numbered(7), sampler=iter(range(7)), batch_size=2)
    assert labels([next(iter(loader)), *loader]) == list(range(7))
    with pytest.raises(ValueError, match="an earlier pass has used it up"):
        list(loader)


@pytest.mark.parametrize("drop_last", [False, True])
def test_ranks_that_skip_samples_stay_in_step(numbered, drop_last):
    shards, options = (
        numbered(16, bad={2, 3, 4}),
        {"on_error": "skip", "batch_size": 2, "drop_last": drop_last},
    )
    epochs = [
        list(Loader(shards, sampler=range(8 * r, 8 * r + 8), rank=r, world_size=2, **options)) for r in (0, 1)
    ]
    assert list(map(len, epochs)) == [4, 4]
    assert set(labels(epochs[0] + epochs[1])) == set(range(16)) - {2, 3, 4}


def test_its_state_holds_only_for_the_same_ranks(numbered):
    state = Loader(numbered(4), sampler=[0, 1], rank=0, world_size=2).state_dict()
    with pytest.raises(ValueError, match="world_size was 2 and is now 1"):
        Loader(numbered(4), sampler=[0, 1]).load_state_dict(state)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": [0, 4]}, "the index 4, and the source's 4 samples are 0 to 3"),
        ({"sampler": [-1]}, "the index -1"),
        ({"sampler": [2**70]}, "the index 1180"),
        ({"sampler": [0.5]}, "one whole number at a time, not 0.5"),
        ({"sampler": [[0, 1]]}, "flatten a batch sampler"),
        ({"sampler": [True, False]}, "turn a mask"),
        ({"sampler": np.ones(4, bool)}, "turn a mask"),
        ({"sampler": []}, "gave no indices"),
        ({"sampler": 3}, "must be an iterable"),
        ({"sampler": [0], "shuffle": True}, "sampler and shuffle=True"),
        ({"sampler": [0], "weights": [1] * 4}, "sampler and weights"),
    ],
)
def test_a_wrong_sampler_is_named(numbered, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        list(Loader(numbered(4), **options))
