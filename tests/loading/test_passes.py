"""Looking at a batch, and going on after an error."""

from itertools import islice

import pytest

from headrace import Loader, SampleError
from headrace import transforms as T


@pytest.fixture
def load(numbered):
    shards = numbered(24)
    return lambda **options: Loader(shards, fields=("key",), batch_size=2, shuffle=True, **options)


def look(loader):
    next(iter(loader))


def look_and_keep_the_iterator(loader):
    loader.kept = iter(loader)
    next(loader.kept)


def look_at_three(loader):
    list(islice(loader, 3))


@pytest.mark.parametrize("ranks", [{}, {"rank": 0, "world_size": 2}])
@pytest.mark.parametrize("when", [1, 2, 5])
@pytest.mark.parametrize("looking", [look, look_and_keep_the_iterator, look_at_three])
def test_a_look_within_a_loop_changes_no_later_checkpoint_or_epoch(load, looking, when, ranks):
    def run(loader, looks):
        seen = []
        for _ in range(3):
            for step, batch in enumerate(loader, 1):
                if looks and step == when:
                    looking(loader)
                seen.append((batch, loader.state_dict()))
        return seen

    assert run(load(**ranks), looks=True) == run(load(**ranks), looks=False)


@pytest.mark.parametrize("looking", [look, look_and_keep_the_iterator])
def test_a_rank_that_looks_between_epochs_agrees_with_one_that_does_not(load, looking):
    first, second = load(rank=0, world_size=2), load(rank=1, world_size=2)
    for _ in range(3):
        looking(first)
        looking(first)
        assert sorted(int(key) for each in (first, second) for (keys,) in each for key in keys) == [
            *range(24)
        ]


def test_a_look_leaves_a_restored_or_named_position_in_place(load):
    stopped, resumed = load(), load()
    batches = iter(stopped)
    list(islice(batches, 3))
    resumed.load_state_dict(stopped.state_dict())
    look(resumed)
    assert list(resumed) == list(batches)
    for loader in (stopped, resumed):
        loader.set_epoch(7)
    look(resumed)
    assert list(resumed) == list(stopped)


def test_looks_in_a_row_differ(load):
    loader, plain = load(), load()
    assert [next(iter(loader)) for _ in range(5)] == [list(plain)[0] for _ in range(5)]  # noqa: RUF015
    loader, plain = load(rank=0, world_size=2), load(rank=0, world_size=2)
    assert [next(iter(loader)) for _ in range(8)][3:] == [list(plain)[0] for _ in range(5)]  # noqa: RUF015
    with pytest.raises(ValueError, match="may be in different epochs; call set_epoch"):
        list(loader)
    loader.set_epoch(5)
    assert list(loader) == list(plain)


@pytest.mark.parametrize("ranks", [{}, {"rank": 0, "world_size": 2}])
def test_a_loop_that_breaks_off_has_used_up_its_epoch(load, ranks):
    broken, whole = load(**ranks), load(**ranks)
    assert [list(islice(broken, 2)) for _ in range(3)] == [list(whole)[:2] for _ in range(3)]


@pytest.mark.parametrize("ranks", [{}, {"rank": 0, "world_size": 2}])
@pytest.mark.parametrize("compressed", [False, True])
def test_after_a_bad_sample_next_goes_on_with_the_next_batch(numbered, compressed, ranks):
    shards = numbered(12, bad={4}, compressed=compressed)
    expected = [y.tolist() for _, y in Loader(numbered(12, compressed=compressed), batch_size=2, **ranks)]
    loader = Loader(shards, batch_size=2, **ranks)
    batches = iter(loader)
    for number, labels in enumerate(expected):
        if 4 in labels:
            with pytest.raises(SampleError):
                next(batches)
            assert loader.state_dict()["batch"] == number  # A resumed run meets it again.
        else:
            assert next(batches)[1].tolist() == labels
    assert next(batches, None) is None


def test_after_any_other_error_next_tries_the_same_batch_again(numbered):
    failures = [2]

    def fragile(image):
        if image[0, 0, 0] == 3 and failures[0]:
            failures[0] -= 1
            raise KeyError("not now")
        return image

    batches = iter(Loader(numbered(6), [T.CenterCrop(8), fragile], batch_size=2))
    assert next(batches)[1].tolist() == [0, 1]
    for _ in range(2):
        with pytest.raises(KeyError):
            next(batches)
    assert [labels.tolist() for _, labels in batches] == [[2, 3], [4, 5]]
