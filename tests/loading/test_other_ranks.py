"""A state goes on with another number of ranks."""

import json
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr
from headrace import transforms as T

STAGES = st.lists(
    st.tuples(st.integers(1, 4), st.integers(1, 4), st.integers(0, 4)),
    min_size=2,
    max_size=3,
    unique_by=lambda s: s[0],
)


def run(make, stages):
    """Each stage is a world size, a batch size and how many steps it takes. The last one ends the epoch."""
    state, batches = None, []
    for number, (world_size, batch_size, steps) in enumerate(stages, 1):
        loaders = [
            make(rank=r, world_size=world_size, batch_size=batch_size, workers=1) for r in range(world_size)
        ]
        for loader in loaders:
            loader.load_state_dict(state or loader.state_dict())
            loader.set_epoch(0)
        passes = list(map(iter, loaders))
        if number == len(stages):
            last = list(map(list, passes))
            return batches + [batch for each in last for batch in each], list(map(len, last))
        state = loaders[0].state_dict()
        for _ in range(steps):
            if None in (step := [next(each, None) for each in passes]):
                break
            batches += step
            state = json.loads(json.dumps(loaders[-1].state_dict()))
            if any(loader.state_dict() != state for loader in loaders):
                return None, None  # A rank has lost more than it can make up for, so they are out of step.
    raise AssertionError


@settings(max_examples=150, deadline=None)
@given(
    stages=STAGES,
    kind=st.sampled_from(["tar", "tar.gz", "csv"]),
    count=st.integers(16, 30),
    options=st.fixed_dictionaries(
        dict.fromkeys(["shuffle", "repeat_samples", "drop_last"], st.booleans())
        | {"shuffle_buffer": st.sampled_from([None, 3, 9])}
    ),
    bad=st.just(set()) | st.sets(st.integers(0, 29), max_size=8),
)
def test_the_rest_of_the_epoch_is_what_was_not_handed_out(
    numbered, tmp_path_factory, stages, kind, count, options, bad
):
    options = options | {"on_error": "skip" if bad else "raise"}
    if kind == "csv":
        path = tmp_path_factory.mktemp("table") / "t.csv"
        path.write_text("n\n" + "".join("x\n" if n in bad else f"{n}\n" for n in range(count)))
        batches, lengths = run(
            lambda **more: hr.TableLoader(path, dtypes={"n": int}, **options, **more), stages
        )
    else:
        shards = numbered(count, compressed=kind == "tar.gz", bad=bad)
        fields = {"image": "image", "n": "label"}
        batches, lengths = run(lambda **more: hr.Loader(shards, fields=fields, **options, **more), stages)
    if batches is None:
        assert bad
        return
    seen, good = Counter(n for batch in batches for n in batch["n"].tolist()), set(range(count)) - bad
    world_size, batch_size, _ = stages[-1]
    if options["drop_last"]:
        assert len(good - set(seen)) < max(w * (b + 1) for w, b, _ in stages) + len(bad) * world_size
    else:
        assert set(seen) == good
    if not options["repeat_samples"]:
        assert seen.total() == len(seen)
    elif not bad:
        assert seen.total() - len(seen) < max(stage[0] for stage in stages)
    if options["repeat_samples"] or (not bad and batch_size > 1 and min(lengths) > 1):
        assert len(set(lengths)) == 1


@pytest.mark.parametrize("order", [{"shuffle": True}, {"weights": np.arange(24)}])
def test_fewer_ranks_with_larger_batches_get_the_same_draws_in_each_step(photos, order):
    def make(**ranks):
        return hr.Loader(photos, T.RandomResizedCrop(8), **order, **ranks)

    def steps(loaders):
        return [
            {image.tobytes() for images, _ in step for image in images} for step in zip(*loaders, strict=True)
        ]

    unbroken = steps(make(rank=rank, world_size=4, batch_size=1) for rank in range(4))
    stopped = make(rank=3, world_size=4, batch_size=1)
    list(islice(stopped, 2))
    resumed, fresh = ([make(rank=rank, world_size=2, batch_size=2) for rank in range(2)] for _ in range(2))
    for loader, other in zip(resumed, fresh, strict=True):
        loader.load_state_dict(stopped.state_dict())
        other.set_epoch(1)
    assert steps(resumed) == unbroken[2:]
    assert steps(resumed) == steps(fresh)


def test_a_state_from_an_epochs_last_batch_goes_on_with_the_next_epoch(numbered):
    options = {"fields": ("key",), "batch_size": 2, "shuffle": True, "drop_last": True}
    stopped = hr.Loader(numbered(11), rank=0, world_size=2, repeat_samples=False, **options)
    list(islice(stopped, len(stopped)))
    resumed, fresh = (hr.Loader(numbered(11), **options) for _ in range(2))
    resumed.load_state_dict(stopped.state_dict())
    fresh.set_epoch(1)
    assert list(resumed) == list(fresh)


def test_a_rank_that_split_a_batch_to_cover_lost_ones_loses_nothing(numbered):
    shards, options = (
        numbered(32, bad=range(9, 24, 2)),
        {"fields": {"image": "image", "n": "label"}, "on_error": "skip"},
    )
    batches, _ = run(lambda **more: hr.Loader(shards, **options, **more), [(2, 4, 1), (3, 2, 0)])
    assert sorted(n for batch in batches for n in batch["n"]) == sorted(set(range(32)) - set(range(9, 24, 2)))
