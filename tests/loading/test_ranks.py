"""Several ranks: shares that cover the data, and equal batch counts whatever goes wrong."""

import json
import os
import socket
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace import Loader, SampleError
from headrace import transforms as T

FIELDS = ("image", "label", "key")


def keys_of(batches):
    """Checks on the way that each sample has its own picture and label."""
    for images, labels, keys in batches:
        assert images[:, 0, 0, 0].tolist() == labels.tolist() == list(map(int, keys))
    return [int(key) for _, _, keys in batches for key in keys]


@settings(max_examples=60)
@given(
    count=st.integers(1, 20),
    world_size=st.integers(2, 5),
    batch_size=st.integers(1, 5),
    options=st.fixed_dictionaries({"shuffle": st.booleans(), "repeat_samples": st.booleans()}),
    compressed=st.booleans(),
    bad=st.sets(st.integers(1, 19)),
)
def test_shares_cover_the_good_samples(numbered, count, world_size, batch_size, options, compressed, bad):
    shards = numbered(count, compressed=compressed, bad=bad)
    options |= {"world_size": world_size, "batch_size": batch_size, "fields": FIELDS, "on_error": "skip"}
    loaders = [
        Loader(shards, rank=rank, workers=1, shuffle_buffer=3, **options) for rank in range(world_size)
    ]
    epochs = [list(loader) for loader in loaders]
    seen = Counter(key for epoch in epochs for key in keys_of(epoch))
    assert set(seen) == set(range(count)) - bad
    assert sum(loader.stats().repeats for loader in loaders) == seen.total() - len(seen)
    if options["repeat_samples"]:
        assert {len(epoch) for epoch in epochs} == {len(loader) for loader in loaders} == {len(epochs[0])}
        assert len({tuple(len(keys) for _, _, keys in epoch) for epoch in epochs}) == 1
        assert seen.total() == -(-count // world_size) * world_size
    else:
        assert seen.total() == len(seen)
        assert all(len(epoch) <= len(loader) for epoch, loader in zip(epochs, loaders, strict=True))


@pytest.mark.parametrize(("count", "world_size"), [(10, 4), (12, 4), (2, 5)])
def test_shares_are_those_of_distributedsampler(numbered, count, world_size):
    data = pytest.importorskip("torch.utils.data")
    shards = numbered(count)
    for rank in range(world_size):
        expected = list(data.DistributedSampler(range(count), world_size, rank, shuffle=False))
        loader = Loader(shards, fields=FIELDS, rank=rank, world_size=world_size, repeat_samples=True)
        assert keys_of(list(loader)) == expected


@settings(max_examples=60)
@given(
    count=st.integers(1, 40),
    world_size=st.integers(2, 4),
    batch_size=st.integers(1, 5),
    compressed=st.booleans(),
)
def test_an_unshuffled_pass_gives_each_sample_once_in_as_many_batches_on_each_rank(
    numbered, count, world_size, batch_size, compressed
):
    shards, options = numbered(count, compressed=compressed), {"fields": FIELDS, "batch_size": batch_size}
    loaders = [Loader(shards, rank=rank, world_size=world_size, **options) for rank in range(world_size)]
    epochs = [list(loader) for loader in loaders]
    shares = [keys_of(epoch) for epoch in epochs]
    assert sorted(key for share in shares for key in share) == list(range(count))
    most = -(-len(shares[0]) // batch_size)
    assert [len(epoch) for epoch in epochs] == list(map(len, loaders)) == [min(most, len(s)) for s in shares]
    assert all(share == sorted(share) for share in shares)
    assert all(0 < len(keys) <= batch_size for epoch in epochs for _, _, keys in epoch)


@pytest.mark.parametrize("lost", [range(0, 8, 2), range(8, 24, 2), [24]], ids=["first", "middle", "last"])
def test_a_rank_that_loses_whole_batches_stays_in_step_without_repeats(numbered, lost):
    options = {"fields": FIELDS, "batch_size": 4, "world_size": 2, "on_error": "skip"}
    epochs = [list(Loader(numbered(25, bad=lost), rank=rank, **options)) for rank in range(2)]
    assert [len(epoch) for epoch in epochs] == [4, 4]
    assert sorted(keys_of(epochs[0] + epochs[1])) == sorted(set(range(25)) - set(lost))


def test_drop_last_without_repeats_leaves_as_many_batches_on_each_rank(numbered):
    loaders = [Loader(numbered(11), batch_size=2, drop_last=True, rank=r, world_size=2) for r in range(2)]
    assert [[labels.tolist() for _, labels in each] for each in loaders] == [
        [[0, 2], [4, 6]],
        [[1, 3], [5, 7]],
    ]
    assert list(map(len, loaders)) == [2, 2]


def test_ranks_that_skip_and_drop_last_stay_in_step(numbered):
    options = {"batch_size": 4, "drop_last": True, "on_error": "skip", "world_size": 2}
    epochs = [list(Loader(numbered(32, bad={3}), rank=rank, **options)) for rank in range(2)]
    assert [[len(labels) for _, labels in epoch] for epoch in epochs] == [[4] * 4] * 2


def test_ranks_come_from_torchruns_variables_before_the_group_starts(numbered, monkeypatch):
    loader = Loader(numbered(9), batch_size=1, fields=FIELDS)
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "3")
    assert (len(loader), keys_of(list(loader))) == (3, [1, 4, 7])
    assert len(Loader(numbered(9), batch_size=1, world_size=1)) == 9
    monkeypatch.setenv("RANK", "-1")
    assert len(loader) == 9
    monkeypatch.setenv("RANK", "3")
    with pytest.raises(ValueError, match="RANK is 3 and WORLD_SIZE only 3"):
        len(loader)


JAX = """
import sys
import jax
from headrace import Loader

data, address, rank = sys.argv[1:]
loader = Loader(data, fields=("label",))
jax.distributed.initialize(address, 2, int(rank), coordinator_bind_address=address)
print(*next(iter(loader))[0])
"""


def test_ranks_come_from_jax_distributed(numbered):
    pytest.importorskip("jax")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, "-c", JAX, numbered(5), address]
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    ranks = [
        subprocess.Popen([*command, r], stdout=subprocess.PIPE, text=True, env=environment) for r in "01"
    ]
    assert [each.communicate(timeout=120)[0].splitlines()[-1] for each in ranks] == ["0 2 4", "1 3"]


def test_a_loader_refuses_to_be_copied_into_a_dataloaders_workers(numbered):
    data = pytest.importorskip("torch.utils.data")
    loader = Loader(numbered(4), fields=("key",))

    class Wrapped(data.IterableDataset):
        def __iter__(self):
            return iter(loader)

    assert list(data.DataLoader(Wrapped(), batch_size=None)) == [[["0", "1", "2", "3"]]]
    with pytest.raises(RuntimeError, match="num_workers=0"):
        list(data.DataLoader(Wrapped(), batch_size=None, num_workers=2, multiprocessing_context="fork"))


def test_a_sample_is_augmented_alike_on_any_rank(photos):
    def images(**ranks):
        [(pixels, _)] = Loader(photos, T.RandomResizedCrop(8), shuffle=True, **ranks)
        return pixels

    np.testing.assert_array_equal(images(rank=1, world_size=3), images()[1::3])


def test_drop_last_leaves_the_same_full_batches_on_each_rank(numbered):
    for rank in range(3):
        loader = Loader(numbered(13), batch_size=2, shuffle=True, drop_last=True, rank=rank, world_size=3)
        assert [len(labels) for _, labels in loader] == [2] * len(loader) == [2, 2]


def test_drop_last_is_refused_on_all_ranks_or_on_none(numbered):
    shards, options = numbered(7), {"drop_last": True, "world_size": 2, "repeat_samples": False}
    assert [len(list(Loader(shards, batch_size=4, rank=rank, **options))) for rank in range(2)] == [1, 0]
    for rank in range(2):
        with pytest.raises(ValueError, match="leaves no batch"):
            Loader(shards, batch_size=5, rank=rank, **options)


def test_nothing_is_made_up_under_raise_or_from_nothing(numbered):
    with pytest.raises(SampleError):
        list(Loader(numbered(4, bad={2}), rank=0, world_size=2))
    with pytest.raises(ValueError, match="no sample of this epoch could be loaded"):
        list(Loader(numbered(4, bad=range(4)), rank=0, world_size=2, shuffle=True, on_error="skip"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": 1}, "give both rank and world_size"),
        ({"world_size": 2}, "give both rank and world_size"),
        ({"rank": 2, "world_size": 2}, "rank must be between 0 and 1"),
        ({"rank": 0, "world_size": 2, "batch_size": 3, "drop_last": True}, "this rank has only 2 samples"),
    ],
)
def test_ranks_that_make_no_sense_are_refused(numbered, options, message):
    with pytest.raises(ValueError, match=message):
        Loader(numbered(4), **options)


TRAINING = """
import json, sys
import torch, torch.distributed as distributed
from headrace import Loader

def loader(**options):
    return Loader(sys.argv[1], batch_size=2, shuffle=True, on_error="skip", workers=1, **options)

early = loader()
distributed.init_process_group("gloo")
report = {}
for name, each in {"early": early, "late": loader(), "alone": loader(world_size=1)}.items():
    report[name] = []
    for _, labels in each:
        distributed.all_reduce(torch.ones(1))
        report[name] += labels.tolist()
with open(f"{sys.argv[2]}/{distributed.get_rank()}.json", "w") as file:
    json.dump(report, file)
distributed.destroy_process_group()
"""


def test_two_processes_under_torchrun_stay_in_step(numbered, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "train.py").write_text(TRAINING)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    data = numbered(13, bad={3, 4, 9})
    subprocess.run([*torchrun, *address, tmp_path / "train.py", data, tmp_path], check=True, timeout=300)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert (first["early"], second["early"]) == (first["late"], second["late"])
    assert len(first["late"]) == len(second["late"]) == 7
    assert (
        sorted({*first["late"], *second["late"]})
        == sorted(first["alone"])
        == [0, 1, 2, 5, 6, 7, 8, 10, 11, 12]
    )
