"""Compressed shards, which are shuffled by shard and buffer."""

import gzip
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from headrace import Loader, SampleError
from headrace import transforms as T
from headrace._loading.order import BufferedShards
from headrace._loading.order.ranks import Ranks


def by_key(loader):
    return {key: rest for batch in loader for key, *rest in zip(*batch, strict=True)}


@pytest.mark.parametrize("compression", ["gzip", "bz2", "lzma"])
def test_a_compressed_tar_gives_what_the_plain_one_gives(photos, tmp_path, compression):
    (photos / "c/hard.jpg").hardlink_to(photos / "a/00.jpg")
    (photos / "a/soft.jpg").symlink_to("../c/02.jpg")
    subprocess.run(["tar", "--sort=name", "-cf", tmp_path / "plain", "-C", photos, "."], check=True)
    module = pytest.importorskip(compression)
    (tmp_path / "packed").write_bytes(module.compress((tmp_path / "plain").read_bytes()))
    options = {"fields": ("key", "image", "label", "encoded"), "shuffle": True, "batch_size": 4}
    plain, packed = (Loader(tmp_path / n, T.RandomResizedCrop(9), **options) for n in ("plain", "packed"))
    for _ in range(2):
        np.testing.assert_equal(by_key(packed), by_key(plain))
    assert packed.stats().indexed == 25


def walk(sizes, passage, step=3):
    """The samples that a passage reads, and the turn at which each of its deliveries was read."""
    starts = np.cumsum(sizes) - sizes
    reads = [
        starts[shard] + place
        for shard, start, stop in passage.stretches
        for place in range(start, sizes[shard] if stop is None else stop)
    ]
    turns = np.arange(len(reads))
    left = [passage.buffer.push(turns[at : at + step]) for at in range(0, len(reads), step)]
    left.append(passage.buffer.finish())
    assert sorted(turn for each in left for turn in (*each.due, *each.passed)) == list(turns)
    return np.array(reads, int), np.concatenate([each.due for each in left])


def delivered(sizes, passage, step=3):
    reads, turns = walk(sizes, passage, step)
    return reads[turns].tolist()


SHARDS = {
    "sizes": st.lists(st.integers(0, 9), min_size=1, max_size=8).filter(any).map(np.array),
    "buffer": st.integers(1, 20),
}


@settings(max_examples=100)
@given(**SHARDS, seed=st.integers(0, 9))
def test_shards_are_read_whole_and_no_more_than_the_buffer_is_held(sizes, buffer, seed):
    reads, turns = walk(sizes, BufferedShards(sizes, seed, buffer).share(0, Ranks(0, 1, False), 0))
    assert sorted(reads) == list(range(sum(sizes)))
    assert (turns < np.arange(sum(sizes)) + buffer).all()
    assert set(reads[1:][np.diff(reads) != 1]) <= set(np.cumsum(sizes) - sizes)


@settings(max_examples=100)
@given(**SHARDS, seed=st.none() | st.integers(0, 9), world=st.integers(1, 4), step=st.integers(1, 30))
def test_a_resumed_share_is_the_rest_of_the_whole_one(sizes, buffer, seed, world, step):
    order, ranks = BufferedShards(sizes, seed, buffer), Ranks(world - 1, world, world > 1)
    whole = delivered(sizes, order.share(1, ranks, 0))
    assert len(whole) == ranks.share(sizes.sum())
    for start in range(len(whole) + 3):
        assert delivered(sizes, order.share(1, ranks, start), step) == whole[start:]


@settings(max_examples=100)
@given(**SHARDS, seed=st.none() | st.integers(0, 9), start=st.integers(0, 30))
def test_counting_the_shards_does_not_change_their_order(sizes, buffer, seed, start):
    counted, uncounted = (
        delivered(sizes, BufferedShards(known, seed, buffer).share(1, Ranks(0, 1, False), start))
        for known in (sizes, len(sizes))
    )
    assert counted == uncounted


def test_a_buffer_as_large_as_the_data_makes_all_orders_equally_likely():
    order = BufferedShards(sizes := np.array([3, 1]), 0, 4)
    counts = Counter(tuple(delivered(sizes, order.share(e, Ranks(0, 1, False), 0))) for e in range(2400))
    assert len(counts) == 24
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_the_order_depends_on_the_epoch_and_not_on_workers_batches_or_fields(numbered):
    shards, options = numbered(30, compressed=True), {"shuffle": True, "shuffle_buffer": 6}
    one = Loader(shards, fields=("key", "image"), workers=1, batch_size=1, **options)
    other = Loader(shards, fields=("key",), workers=3, batch_size=7, **options)
    epochs = [list(by_key(one)) for _ in range(3)]
    assert [list(by_key(other)) for _ in range(3)] == epochs
    assert len(set(map(tuple, epochs))) == 3


def test_compressed_shards_mix_with_plain_ones_and_folders(numbered, tar, folder):
    picture = next(iter(Loader(numbered(1), fields=("png",))))[0][0]
    files = {f"{name}.{kind}": picture if kind == "png" else b"x" for name in "ab" for kind in ("png", "txt")}
    sources = [tar(files), numbered(6, compressed=True), folder(files)]
    loader = Loader(sources, fields=("key", "txt", "image"), shuffle=True, shuffle_buffer=2)
    expected = dict.fromkeys(["a", "b", "a.png", "b.png"], "x") | {str(i): str(i) for i in range(6)}
    assert {key: text for key, (text, _) in by_key(loader).items()} == expected


@pytest.mark.parametrize("kept", [0.02, 0.3, 0.6, 0.9, 0.9999])
def test_a_cut_off_shard_keeps_its_whole_samples(tar, kept):
    random = np.random.default_rng(0)
    files = {
        f"{i}.{e}": random.bytes(5000) if e == "jpg" else b"%d" % i for i in range(10) for e in ("jpg", "cls")
    }
    path = tar(files, mode="w:gz")
    os.truncate(path, int(path.stat().st_size * kept))
    with pytest.raises(SampleError, match="cut off"):
        Loader(path)
    other = tar({"x.jpg": b"", "x.cls": b"0"})
    samples = by_key(Loader([path, other], fields=("key", "jpg", "label"), on_error="skip"))
    del samples["x"]
    assert samples == {str(i): [files[f"{i}.jpg"], i] for i in range(len(samples))}
    assert len(samples) >= int(10 * kept) - 1


def test_a_shard_with_a_wrong_checksum_gives_no_sample(tar, numbered):
    path = tar({"a.jpg": b"content"})
    path.write_bytes(gzip.compress(path.read_bytes(), 0).replace(b"content", b"CONTENT"))
    loader = Loader([path, numbered(1)], fields=("key",), on_error="skip")
    assert list(by_key(loader)) == ["0"]
    assert "damaged at an unknown place" in loader.errors[0].cause


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("fields", [("image",), ("txt",)])
def test_shards_that_vanish_or_change_follow_on_error(numbered, compressed, fields):
    shards = numbered(12, compressed=compressed)
    raising, skipping = (Loader(shards, fields=("key", *fields), on_error=e) for e in ("raise", "skip"))
    first, second, _ = sorted(shards.iterdir())
    first.unlink()
    os.utime(second, (0, 0))
    with pytest.raises(SampleError, match=r"shard-000\.tar.*: 0\.png: No such file"):
        list(raising)
    assert list(by_key(skipping)) == ["8", "9", "10", "11"]
    assert skipping.errors[-1].cause == "the archive changed after it was listed"


@pytest.mark.parametrize("compressed", [False, True])
def test_more_shards_than_open_files(numbered, compressed):
    script = """if True:
        import resource, sys
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))
        from headrace import Loader
        loader = Loader(sys.argv[1], fields=("image", "txt"), batch_size=200, shuffle=True, workers=2)
        [(images, texts)] = loader
        assert images[:, 0, 0, 0].tolist() == list(map(int, texts)) and len(set(texts)) == 200
    """
    shards = numbered(200, per_shard=2, compressed=compressed)
    subprocess.run([sys.executable, "-c", script, shards], check=True, timeout=60)


def test_damage_that_also_spoils_a_header_gives_no_sample(tar, numbered):
    path = tar({"a.jpg": b"content", "b.jpg": b"more", "c.jpg": bytes(20_000)})
    packed = gzip.compress(path.read_bytes(), 0)
    path.write_bytes(packed.replace(b"content", b"CONTENT").replace(b"c.jpg", b"C.jpg"))
    loader = Loader([path, numbered(1)], fields=("key",), on_error="skip")
    assert list(by_key(loader)) == ["0"]
    assert "damaged at an unknown place" in loader.errors[0].cause
