"""`state_dict` and `load_state_dict`."""

import json
import shutil
from functools import reduce
from itertools import islice
from operator import or_
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from headrace import Loader
from headrace import transforms as T


def training(source, **options):
    defaults = {"batch_size": 3, "shuffle": True, "shuffle_buffer": 5, "seed": 7, "on_error": "skip"}
    return Loader(source, T.RandomResizedCrop(4), fields=("image", "txt"), **defaults | options)


def captions(batches):
    return [int(text) for _, texts in batches for text in texts]


def endless(loader):
    while True:
        yield from loader


@settings(max_examples=120)
@given(
    compressed=st.booleans(),
    bad=st.sets(st.integers(0, 16), max_size=16),
    ranks=st.sampled_from([{}, {"rank": 2, "world_size": 3}]),
    options=st.fixed_dictionaries({"shuffle": st.booleans(), "drop_last": st.booleans()}),
    steps=st.lists(st.integers(0, 7), min_size=1, max_size=3),
)
def test_a_run_that_is_stopped_again_and_again_gives_the_batches_of_one_that_is_not(
    numbered, compressed, bad, ranks, options, steps
):
    shards = numbered(17, compressed=compressed, bad=bad)
    ranks = ranks | options
    unbroken = training(shards, **ranks)
    try:
        assume(list(unbroken))
    except ValueError as error:
        assume("leaves no batch" not in str(error))
        raise
    unbroken.set_epoch(0)
    expected = list(islice(endless(unbroken), sum(steps) + 4))
    batches, saved = [], json.dumps(training(shards, **ranks).state_dict())
    for workers, count in enumerate([*steps, 4], 1):
        with training(shards, workers=workers, **ranks) as loader:
            loader.load_state_dict(json.loads(saved))
            batches += islice(endless(loader), count)
            saved = json.dumps(loader.state_dict())
    np.testing.assert_equal(batches, expected)
    assert len(saved) < 300


@pytest.mark.parametrize("done", [2, 4])
def test_a_loop_that_sets_the_epoch_resumes_within_it(numbered, done):
    shards = numbered(12)
    whole, stopped, resumed = (training(shards) for _ in range(3))
    for loader in (whole, stopped):
        loader.set_epoch(5)
    first = captions(islice(stopped, done))
    resumed.load_state_dict(stopped.state_dict())
    assert resumed.state_dict() == stopped.state_dict()
    resumed.set_epoch(5)
    assert [first + captions(resumed), captions(resumed)] == [captions(whole), captions(whole)]


def test_a_state_after_the_last_batch_goes_on_with_the_next_epoch(numbered):
    shards = numbered(12)
    stopped, resumed = training(shards), training(shards)
    list(islice(stopped, len(stopped)))
    resumed.load_state_dict(stopped.state_dict())
    assert captions(resumed) == captions(stopped)
    assert (resumed.state_dict()["epoch"], resumed.state_dict()["batch"]) == (2, 0)


def test_resuming_reads_nothing_that_was_delivered(numbered):
    shards = numbered(12, compressed=True)
    stopped, resumed = (training(shards, shuffle=False, on_error="raise") for _ in range(2))
    list(islice(stopped, 2))
    resumed.load_state_dict(stopped.state_dict())
    (shards / "shard-000.tar.gz").unlink()
    assert captions(resumed) == list(range(6, 12))


def test_one_ranks_state_serves_another_and_moved_data(numbered, tmp_path):
    shards = numbered(17)
    first, second = (training(shards, rank=rank, world_size=2) for rank in range(2))
    next(iter(first))
    resumed = training(shutil.copytree(shards, tmp_path / "copy"), rank=1, world_size=2)
    resumed.load_state_dict(first.state_dict())
    assert captions(resumed) == captions(second)[3:]


def test_a_state_of_other_data_or_settings_is_refused(numbered):
    shards = numbered(12)
    state = training(shards).state_dict()
    for other, message in [
        (training(shards, seed=8), "seed was 7 and is now 8"),
        (training(shards, batch_size=4), "batch_size was 3 and is now 4"),
        (training(shards, drop_last=True), "drop_last was False and is now True"),
        (training(numbered(13)), "samples was 12 and is now 13"),
        (training(sorted(shards.iterdir(), reverse=True)), "names, labels, sizes or order have changed"),
    ]:
        with pytest.raises(ValueError, match=message):
            other.load_state_dict(state)
    for damaged, message in [
        ({}, "not a loader's state"),
        (json.dumps(state), "not a loader's state"),
        (state | {"version": 3}, "has version 3"),
        ({"version": 1}, "lacks epoch, batch"),
        (state | {"batch": 99}, "batch must be between"),
        (state | {"mixing": [5, 10**9, 1, 0]}, "lanes must be between"),
        (state | {"earlier": [[3, 1, 1]]}, "earlier ranks are damaged"),
    ]:
        with pytest.raises(ValueError, match=message):
            training(shards).load_state_dict(damaged)


def test_one_ranks_state_serves_another_that_splits_its_last_batch(numbered):
    first, second, resumed = (training(numbered(13), shuffle=False, rank=r, world_size=2) for r in (0, 1, 1))
    list(islice(first, 2))
    resumed.load_state_dict(first.state_dict())
    assert captions(resumed) == captions(list(second)[2:]) == [9, 11]


def test_a_padded_state_of_version_1_resumes_without_the_padding(numbered):
    loader = training(numbered(13), shuffle=False, batch_size=4, rank=1, world_size=2)
    released = {name: value for name, value in loader.state_dict().items() if name != "skipped"}
    loader.load_state_dict(released | {"version": 1, "batch": 1, "repeat_samples": True})
    assert captions(loader) == [9, 11]


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_state_of_version_1_keeps_its_meaning(tar, mode):
    sample = json.loads(Path(__file__).with_name("state-version-1.json").read_text())[mode]
    shards = [tar({f"{4 * shard + i}.jpg": b"x" for i in range(4)}, mode=mode) for shard in range(4)]
    loader = Loader(shards, fields=("key",), batch_size=3, shuffle=True, shuffle_buffer=5, seed=7)
    loader.load_state_dict(sample["state"])
    assert [key for (keys,) in loader for key in keys] == sample["rest"]


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_state_of_version_2_keeps_its_meaning(tar, mode):
    sample = json.loads(Path(__file__).with_name("state-version-2.json").read_text())[mode]
    members = [{f"{i}.jpg": b"x", f"{i}.json": b"1" if i % 5 else b"{"} for i in range(16)]
    shards = [tar(reduce(or_, members[first : first + 4]), mode=mode) for first in range(0, 16, 4)]
    options = {"shuffle": True, "shuffle_buffer": 5, "seed": 7, "drop_last": True, "on_error": "skip"}
    loader = Loader(shards, fields=("key", "json"), batch_size=3, **options)
    loader.load_state_dict(sample["state"])
    assert [key for keys, _ in loader for key in keys] == sample["rest"]
