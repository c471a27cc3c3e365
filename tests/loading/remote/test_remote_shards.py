"""Streamed tars give what local ones do, in the same order, on any rank and after a resume."""

import io
import json
import re
import subprocess
import sys
import tarfile
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import webdataset

from headrace import Loader, SampleError
from headrace import transforms as T

SHUFFLED = {"shuffle": True, "shuffle_buffer": 5, "batch_size": 3, "fields": ("key", "image", "label", "txt")}


def keys(batches):
    return [key for batch in batches for key in batch[0]]


def test_the_order_is_that_of_local_compressed_shards(web, numbered):
    shards = numbered(23, compressed=True)
    remote, local = Loader(web.publish(shards), **SHUFFLED), Loader(shards, **SHUFFLED)
    for _ in range(2):
        web.requests.clear()
        np.testing.assert_equal(list(remote), list(local))
        assert len(web.requests) == 6


def test_a_samples_augmentation_depends_on_no_setting(web, numbered):
    url, crop = web.publish(numbered(14)), T.RandomResizedCrop(4)

    def pixels(**options):
        loader = Loader(url, crop, fields=("key", "image"), **options)
        return {key: image.tobytes() for batch in loader for key, image in zip(*batch, strict=True)}

    ranks = [pixels(rank=rank, world_size=2, shuffle=True, workers=3) for rank in (0, 1)]
    assert pixels(batch_size=2) == ranks[0] | ranks[1] != pixels(seed=1)


LAYOUTS = {
    "records": ["7.cls", "7.jpg", "7.mask.png", "8.jpg", "8.json", "8.cls", "9.jpg", "9.cls"],
    "dots": ["a.1.jpg", "a.1.cls", "a.2.jpg", "a.2.cls", "b.input.jpg", "b.output.cls"],
    "one key": [f"cat.{n}.{kind}" for n in range(70) for kind in ("cls", "jpg")],
    "folders": ["./train/dog/1.jpg", "./train/cat/old/2.JPG", "./train/cat/._2.JPG", "__MACOSX/3.jpg"],
    "flat": ["1.jpg", "notes.md", "2.png"],
    "long names": [f"{'é' * 60}/{'x' * 90}.{kind}" for kind in ("jpg", "cls")],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("format", "mode"), [(tarfile.PAX_FORMAT, "w"), (tarfile.GNU_FORMAT, "w:xz")])
def test_a_tar_has_the_same_samples_here_and_there(web, tar, small_blocks, layout, format, mode):
    shard = tar({name: b"%d" % n for n, name in enumerate(LAYOUTS[layout])}, format, mode)
    remote, local = (Loader(each, fields=("key", "label", "encoded")) for each in (web.publish(shard), shard))
    np.testing.assert_equal((list(remote), remote.classes), (list(local), local.classes))


def test_shards_that_webdataset_wrote(web, jpeg):
    written = [
        {"__key__": f"part/{n}", "jpg": jpeg(9, 9, seed=n), "cls": n, "json": {"n": n}} for n in range(5)
    ]
    with webdataset.TarWriter(str(web.root / "a.tar")) as writer:
        for sample in written:
            writer.write(sample)
    (batch,) = Loader(f"{web.url}/a.tar", fields=("key", "jpg", "label", "json"))
    assert list(zip(*batch, strict=True)) == [tuple(sample.values()) for sample in written]


def test_an_image_that_lacks_its_cls_member_gets_no_label_from_its_folder(web, tar):
    path = tar({"a/0.jpg": b"0", "b/1.jpg": b"1", "b/2.cls": b"7", "b/2.jpg": b"2", "b/3.jpg": b"3"})
    for source in (path, web.publish(path)):
        with Loader(source, fields=("label",), on_error="skip") as loader:
            assert ([batch.tolist() for (batch,) in loader], loader.classes) == ([[7]], [])
            assert [error.member for error in loader.errors] == ["a/0.jpg", "b/1.jpg", "b/3.jpg"]


def test_a_shard_without_labels_never_gives_minus_one_among_real_ones(web, tar):
    labelled = web.publish(tar({"0.jpg": b"", "0.cls": b"7"}).rename(web.root.parent / "labelled.tar"))
    plain = web.publish(tar({"1.jpg": b""}))
    assert [y.tolist() for (y,) in Loader([labelled, plain], fields=("label",), on_error="skip")] == [[7]]
    with pytest.raises(ValueError, match="those before had none"):
        list(Loader([plain, labelled], fields=("label",), on_error="skip"))


def test_a_stream_asks_which_file_is_the_image_and_passes_strays_over(web, tar):
    url = web.publish(tar({f"{i}.{end}": end.encode() for i in range(3) for end in ("depth.png", "rgb.jpg")}))
    with pytest.raises(ValueError, match=r"could be its \.depth\.png or its \.rgb\.jpg"):
        list(Loader(url, fields=("encoded",)))
    assert keys(Loader(url, fields=("encoded", "depth.png"))) == [b"rgb.jpg"] * 3
    url = web.publish(tar(dict.fromkeys(["cover.jpg", "cat/1.jpg", "dog/2.jpg"], b"")))
    with pytest.warns(UserWarning, match=r"cover\.jpg"):
        assert keys(Loader(url, fields=("label",))) == [0, 1]


def test_the_index_of_a_streamed_sample_is_its_place_in_the_source(web, numbered):
    [(places, labels)] = Loader(web.publish(numbered(11)), fields=("index", "label"), shuffle=True)
    assert places.tolist() == labels.tolist() != list(range(11))


def test_local_and_remote_tars_mix(web, numbered):
    shards = numbered(8)
    source = [shards / "shard-001.tar", web.publish(shards / "shard-000.tar")]
    assert keys(Loader(source, fields=("key",))) == list("45670123")


def test_len_needs_a_manifest_which_is_made_once(web, numbered, tmp_path):
    url, manifest = web.publish(numbered(11)), tmp_path / "shards.json"
    with pytest.raises(TypeError, match="pass manifest="):
        len(Loader(url))
    assert len(Loader(url, batch_size=2, manifest=manifest)) == 6
    assert json.loads(manifest.read_text())["shards"] == {f"shard-00{n}.tar": [4, 4, 3][n] for n in range(3)}
    web.sent = 0
    assert len(Loader(url, batch_size=2, manifest=manifest, drop_last=True)) == 5
    assert web.sent == 0
    assert len(Loader(url, batch_size=1, manifest=web.publish(manifest))) == 11


def test_the_first_version_of_the_manifest_opens(web, tar):
    url = web.publish(
        tar(dict.fromkeys(["train/cat/1.jpg", "train/cat/2.jpg", "train/eel/young/3.jpg"], b""))
    )
    loader = Loader(url, fields=("label",), manifest=Path(__file__).with_name("manifest-version-1.json"))
    assert (loader.classes, len(loader), next(iter(loader))[0].tolist()) == (
        ["cat", "dog", "eel"],
        1,
        [0, 0, 2],
    )


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"shard-000.tar": 3}, "gives it 3 samples, but it has more"),
        ({"shard-000.tar": 5}, "gives it 5 samples, but it has 4"),
        ({"other.tar": 4}, "no count for http"),
        ({"shard-000.tar": "4"}, "must give each shard's samples"),
        ({"version": 2, "shards": {}}, "upgrade headrace"),
    ],
)
def test_a_wrong_manifest_is_an_error(web, numbered, manifest, message):
    with pytest.raises(ValueError, match=message):
        list(Loader(web.publish(numbered(4)), manifest=manifest, on_error="skip"))


@pytest.mark.parametrize("wrong", range(3))
@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("drop_last", [False, True])
def test_a_count_that_is_too_low_is_found_in_any_shard(web, numbered, wrong, count, drop_last):
    manifest = {f"shard-00{n}.tar": count if n == wrong else 4 for n in range(3)}
    with pytest.raises(ValueError, match=f"shard-00{wrong}.tar: the manifest gives it {count} samples"):
        list(Loader(web.publish(numbered(12)), manifest=manifest, batch_size=4, drop_last=drop_last))


def test_an_empty_shard_may_have_a_count_of_0(web, numbered):
    shards = numbered(4)
    tarfile.open(shards / "shard-001.tar", "w").close()
    (shards / "shard-002.tar").touch()
    manifest = {"shard-000.tar": 4, "shard-001.tar": 0, "shard-002.tar": 0}
    assert keys(Loader(web.publish(shards), fields=("key",), manifest=manifest)) == list("0123")


@pytest.mark.parametrize("bad", [(), range(4, 12)])
def test_ranks_get_equal_batches_and_all_samples(web, numbered, bad):
    url = web.publish(numbered(22, bad=bad))
    ranks = [list(Loader(url, rank=rank, world_size=3, on_error="skip", **SHUFFLED)) for rank in range(3)]
    assert [[len(batch[0]) for batch in rank] for rank in ranks] == [[3, 3, 2]] * 3
    assert {int(key) for rank in ranks for key in keys(rank)} == set(range(22)) - set(bad)


def test_ranks_do_not_count_a_large_data_set_unasked(web, numbered, monkeypatch):
    monkeypatch.setattr("headrace._loading.fetch.census._MOST_BYTES_TO_COUNT_UNASKED", 30_000)
    with pytest.raises(ValueError, match=r"several ranks need .* pass manifest="):
        Loader(web.publish(numbered(12)), rank=0, world_size=2)
    assert web.sent == 0


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("drop_last", [False, True])
def test_a_stream_resumes_after_any_batch(web, numbered, tmp_path, counted, drop_last):
    url = web.publish(numbered(14))
    options = SHUFFLED | {"drop_last": drop_last, "manifest": tmp_path / "m.json" if counted else None}
    unbroken = Loader(url, **options)
    epoch, following = list(unbroken), list(unbroken)
    assert len(epoch) == 5 - drop_last
    for done in range(len(epoch) + 1):
        first, second = Loader(url, **options), Loader(url, **options)
        list(islice(first, done))
        second.load_state_dict(json.loads(json.dumps(first.state_dict())))
        np.testing.assert_equal(list(second), epoch[done:] or following)


def test_with_a_manifest_a_resumed_epoch_leaves_finished_shards_alone(web, numbered):
    url = web.publish(numbered(200))
    loader = Loader(url, manifest={f"shard-{n:03}.tar": 4 for n in range(50)}, **SHUFFLED)
    loader.load_state_dict(loader.state_dict() | {"batch": 60})
    web.requests.clear()
    assert len(keys(loader)) == 20
    assert len(web.requests) < 15


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_off_shard_follows_on_error(web, numbered, compressed):
    shards = numbered(40, per_shard=20, compressed=compressed)
    cut = min(shards.iterdir())
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    url = web.publish(shards)
    with pytest.raises(SampleError, match=r"shard-000\.tar"):
        list(Loader(url))
    loader = Loader(url, fields=("key", "label", "txt"), on_error="skip")
    rows = [row for batch in loader for row in zip(*batch, strict=True)]
    assert all(key == text == str(label) for key, label, text in rows)
    assert [row[1] for row in rows] == [*range(len(rows) - 20), *range(20, 40)]
    assert "cut off" in loader.errors[-1].cause


def test_what_a_stream_cannot_put_together_is_named(web, tar):
    shard = tar({"1.jpg": b"a", "2.jpg": b"b", "2.cls": b"2", "1.cls": b"1"})
    with tarfile.open(shard, "a") as archive:
        link = tarfile.TarInfo("3.jpg")
        link.type, link.linkname = tarfile.LNKTYPE, "1.jpg"
        archive.addfile(link, io.BytesIO())
    loader = Loader(web.publish(shard), fields=("key", "label"), on_error="skip")
    list(loader)
    assert [(e.member, e.cause.rpartition(" ")[2]) for e in loader.errors] == [
        ("1.jpg", "one"),
        ("1.cls", "--sort=name"),
        ("3.jpg", "--hard-dereference"),
    ]


@pytest.mark.parametrize("content", [b"", b"<html>Please log in</html>" * 99])
def test_what_is_no_tar_says_so(web, content):
    (web.root / "a.tar").write_bytes(content)
    with pytest.raises(SampleError, match=r"a\.tar: not a tar"):
        list(Loader(f"{web.url}/a.tar"))


def test_the_page_runs(web, numbered, tmp_path):
    page = (Path(__file__).parents[3] / "docs/guides/layout.md").read_text()
    code = re.search(r"## Shards in a bucket\n.*?```py\n(.*?)```", page, re.DOTALL)[1]
    code = re.sub(r"s3://[^\"]*", web.publish(numbered(5)), code)
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "(5, 3, 224, 224)\n"
    )
