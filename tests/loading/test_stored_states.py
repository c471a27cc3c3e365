"""Stored states keep their meaning. Each sample has a digest of the keys that followed it."""

import hashlib
import json
from itertools import islice
from pathlib import Path

import pytest

import headrace as hr


def samples(version):
    return json.loads(Path(__file__).with_name(f"default-states-version-{version}.json").read_text())


def maker(kind, tar, folder):
    """Of loaders over more samples than the buffers of version 1 held, also on each of two ranks."""
    if kind == "TableLoader":
        source, options = folder / "table.csv", {"batch_size": 10_000}
        source.write_text("key,text\n" + "".join(f"{n},abcdefgh\n" for n in range(250_000)))
    else:
        suffix, each = ("jpg", 900) if kind == "Loader" else ("mp4", 90)
        source = [
            tar({f"{shard}-{i}.{suffix}": b"x" for i in range(each)}, mode="w:gz") for shard in range(5)
        ]
        options = {"batch_size": each // 9, "fields": ("key",)}
    return lambda **ranks: getattr(hr, kind)(source, shuffle=True, seed=7, **options, **ranks)


def keys(batches):
    return [str(key) for batch in batches for key in (batch["key"] if isinstance(batch, dict) else batch[0])]


def digest(values):
    return hashlib.sha256(" ".join(values).encode()).hexdigest()[:16]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", ["Loader", "VideoLoader", "TableLoader"])
def test_the_rest_of_the_epoch_is_the_saved_one_through_further_checkpoints(tar, tmp_path, kind, version):
    make = maker(kind, tar, tmp_path)
    for sample in samples(version)[kind]:
        first, second, fresh = (make(**sample["ranks"]) for _ in range(3))
        first.load_state_dict(sample["state"])
        rest = keys(islice(first, 3))
        second.load_state_dict(json.loads(json.dumps(first.state_dict())))
        assert digest(rest + keys(second)) == sample["rest"]
        fresh.set_epoch(sample["state"]["epoch"] + 1)
        assert keys(islice(second, 2)) == keys(islice(fresh, 2))


def test_a_state_of_version_1_goes_on_with_another_number_of_ranks(tar, tmp_path):
    make, state = maker("VideoLoader", tar, tmp_path), samples(1)["VideoLoader"][1]["state"]
    rests = []
    for world_size in (2, 1):
        loaders = [make(rank=rank, world_size=world_size) for rank in range(world_size)]
        for loader in loaders:
            loader.load_state_dict(state)
        rests.append([key for loader in loaders for key in keys(loader)])
    assert rests[0] == rests[1]
