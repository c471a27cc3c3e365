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
from headrace._loading.order.handover import Handover, remaining
from headrace._loading.order.mixing import Mixing
from headrace._loading.order.ranks import Ranks
from headrace._loading.order.streamed import Streamed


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


def arrivals(sizes, reading):
    starts = np.cumsum(sizes) - sizes
    if reading.turns is None:
        ranges = [
            (shard, start, sizes[shard] if stop is None else stop) for shard, start, stop in reading.ranges
        ]
        return [starts[shard] + place for shard, start, stop in ranges for place in range(start, stop)]
    return [
        starts[turn.shard] + place
        for turn in reading.turns
        for place in range(turn.start, turn.stop)
        if turn.keep is None or turn.keep[place - turn.start]
    ]


def walk(sizes, reading, step=3):
    """The samples that are read, and the place among those of each that is delivered."""
    reads = arrivals(sizes, reading)
    places = np.arange(len(reads))
    left = [reading.buffer.push(places[at : at + step]) for at in range(0, len(reads), step)]
    left.append(reading.buffer.finish())
    assert sorted(place for each in left for place in (*each.due, *each.passed)) == list(places)
    return np.array(reads, int), np.concatenate([each.due for each in left])


def delivered(sizes, share, step=3):
    walks = (walk(sizes, reading, step) for reading in share.readings)
    return [sample for reads, places in walks for sample in reads[places].tolist()]


ALONE = Ranks(0, 1, False)
SIZES = st.lists(st.integers(0, 12), min_size=1, max_size=8).filter(any).map(np.array)
MIXINGS = st.builds(Mixing, st.integers(1, 20), st.integers(1, 10), st.integers(1, 4), st.booleans())
SEEDS = st.integers(0, 9)


@settings(max_examples=100)
@given(SIZES, st.integers(1, 20), SEEDS)
def test_one_lane_reads_shards_whole_and_no_more_than_the_buffer_is_held(sizes, buffer, seed):
    [reading] = Streamed(sizes, seed, Mixing(buffer)).share(0, ALONE, 0).readings
    reads, places = walk(sizes, reading)
    assert sorted(reads) == list(range(sum(sizes)))
    assert (places < np.arange(sum(sizes)) + buffer).all()
    assert set(reads[1:][np.diff(reads) != 1]) <= set(np.cumsum(sizes) - sizes)


@settings(max_examples=100)
@given(SIZES, MIXINGS.filter(lambda mixing: mixing.lanes > 1), SEEDS)
def test_no_more_shards_are_open_than_there_are_lanes_and_each_is_read_to_its_end(sizes, mixing, seed):
    [reading], waiting, opened = Streamed(sizes, seed, mixing).share(0, ALONE, 0).readings, set(), 0
    for turn in reading.turns:
        opened += (turn.shard, turn.start) not in waiting
        waiting = waiting - {(turn.shard, turn.start)} | (
            {(turn.shard, turn.stop)} if turn.stop < turn.end else set()
        )
        assert len(waiting) <= mixing.lanes
    assert (waiting, opened) == (set(), np.minimum(sizes, mixing.parts).sum())


@settings(max_examples=100, deadline=None)
@given(SIZES, st.none() | MIXINGS, SEEDS, st.integers(1, 4), st.integers(1, 30))
def test_ranks_share_a_stream_and_a_resumed_share_is_the_rest(sizes, mixing, seed, world, step):
    order, count, everything = Streamed(sizes, seed, mixing), sizes.sum(), []
    for ranks in (Ranks(rank, world, world > 1) for rank in range(world)):
        whole = delivered(sizes, order.share(1, ranks, 0))
        assert len(whole) == ranks.share(count)
        everything += whole[: ranks.own(count)]
    assert sorted(everything) == list(range(count))
    for start in range(len(whole) + 2):
        assert delivered(sizes, order.share(1, ranks, start), step) == whole[start:]


@settings(max_examples=100, deadline=None)
@given(SIZES, st.none() | MIXINGS, st.lists(st.lists(st.integers(0, 6), min_size=1, max_size=4), max_size=3))
def test_each_set_of_ranks_gets_what_those_before_it_have_left(sizes, mixing, progress):
    order, earlier, seen = Streamed(sizes, 0, mixing), (), []
    for done in [*progress, [99, 99]]:
        assert remaining(sizes.sum(), earlier) == sizes.sum() - len(seen)
        for rank, count in enumerate(done):
            seen += delivered(sizes, order.share(1, Ranks(rank, len(done), False), 0, earlier))[:count]
        earlier += (Handover(len(done), tuple(done)),)
    assert sorted(seen) == list(range(sizes.sum()))


@settings(max_examples=100)
@given(SIZES, MIXINGS, st.integers(1, 3), st.integers(1, 100))
def test_the_preview_is_the_start_of_the_first_epoch(sizes, mixing, world, most):
    order, ranks = Streamed(sizes, 3, mixing), Ranks(0, world, False)
    whole, preview = delivered(sizes, order.share(0, ranks, 0)), order.preview(ranks, most).tolist()
    assert preview == whole[: max(len(preview), most)]


@settings(max_examples=100)
@given(SIZES, st.none() | st.integers(1, 20).map(Mixing), SEEDS, st.integers(0, 30))
def test_counting_the_shards_does_not_change_their_order(sizes, mixing, seed, start):
    counted, uncounted = (
        delivered(sizes, Streamed(known, seed, mixing).share(1, ALONE, start))
        for known in (sizes, len(sizes))
    )
    assert counted == uncounted


def test_a_buffer_as_large_as_the_data_makes_all_orders_equally_likely():
    order = Streamed(sizes := np.array([3, 1]), 0, Mixing(4))
    counts = Counter(tuple(delivered(sizes, order.share(epoch, ALONE, 0))) for epoch in range(2400))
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
