"""S3 and GCS, against a real MinIO."""

import json
import os
import subprocess
import sys
import traceback

import numpy as np
import pytest

from headrace import Loader, TableLoader
from headrace import transforms as T


def labels(loader):
    return [int(label) for _, batch in loader for label in batch]


@pytest.mark.parametrize("ending", ["", "/", "/shard-{000..002}.tar", "/*.tar", "/**", "/shard-00?.tar"])
def test_prefixes_and_patterns_give_the_local_samples(minio, numbered, ending):
    shards = numbered(11)
    (shards / "README.md").write_text("no shard")
    remote = Loader(minio.publish(shards) + ending, batch_size=4, storage_options=minio.options)
    np.testing.assert_equal(list(remote), list(Loader(shards, batch_size=4)))


def test_a_prefix_of_images_is_a_folder(minio, photos):
    (photos / "a" / "a b+é%20#.jpg").write_bytes((photos / "a" / "00.jpg").read_bytes())
    options = {"transform": T.RandomResizedCrop(16), "shuffle": True, "fields": ("image", "label", "key")}
    remote = Loader(minio.publish(photos), storage_options=minio.options, batch_size=5, **options)
    assert (remote.classes, len(remote)) == (["a", "b", "c"], 5)
    np.testing.assert_equal(list(remote), list(Loader(photos, batch_size=5, **options)))


def test_classes_have_their_local_labels_and_order_whatever_their_names(minio, folder, jpeg):
    root = folder(
        dict.fromkeys(["_other/a.jpg", "cat/b.jpg", "cat/young/c.jpg", "cat-like/d.jpg"], jpeg(8, 8))
    )
    remote = Loader(minio.publish(root), fields=("key", "label"), storage_options=minio.options)
    np.testing.assert_equal(list(remote), list(Loader(root, fields=("key", "label"))))


def test_a_missing_member_beside_a_remote_image_is_a_bad_sample(minio, folder, jpeg):
    url = minio.publish(folder({"1.jpg": jpeg(8, 8), "1.txt": b"one", "2.jpg": jpeg(8, 8)}))
    loader = Loader(url, fields=("txt", "key"), on_error="skip", storage_options=minio.options)
    assert list(loader) == [(["one"], ["1.jpg"])]
    assert [error.cause for error in loader.errors] == ["2.txt: no such file"]


def test_credentials_come_from_the_environment_or_a_profile(minio, numbered, monkeypatch, tmp_path):
    url = minio.publish(numbered(5))
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio.url)
    (tmp_path / ".aws").mkdir()
    keys = f"aws_access_key_id = {minio.KEY}\naws_secret_access_key = {minio.SECRET}\n"
    (tmp_path / ".aws/credentials").write_text(f"[work]\n{keys}")
    assert labels(Loader(url, storage_options={"profile": "work"})) == list(range(5))
    assert labels(Loader(url, storage_options={"key": minio.KEY, "secret": minio.SECRET})) == list(range(5))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", minio.KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", minio.SECRET)
    assert labels(Loader(url)) == list(range(5))


def test_a_listing_goes_on_past_its_first_page(minio, numbered, monkeypatch):
    url = minio.publish(numbered(7, per_shard=1))
    monkeypatch.setattr("headrace._loading.remote.server._KEYS_PER_PAGE", 2)
    assert labels(Loader(url, storage_options=minio.options)) == list(range(7))


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_without_credentials_requests_are_unsigned(minio, numbered, scheme):
    public, private = (minio.publish(numbered(9), b).replace("s3", scheme, 1) for b in ("public", "private"))
    assert labels(Loader(public, storage_options={"endpoint": minio.url})) == list(range(9))
    with pytest.raises(PermissionError, match=r"access denied \(HTTP 403.*unsigned"):
        Loader(private, storage_options={"endpoint": minio.url})


@pytest.mark.parametrize("ending", ["", "/shard-000.tar"])
def test_a_refusal_shows_no_secret(minio, numbered, ending):
    wrong = minio.options | {"secret_access_key": "hunter" + "2", "session_token": "swordfish" + "3"}
    with pytest.raises(OSError, match=r"s3://private/numbered.*HTTP 40[03]") as refusal:
        Loader(minio.publish(numbered(1)) + ending, storage_options=wrong)
    assert refusal.value.__context__ is None
    assert not {"hunter2", "swordfish3", minio.KEY} & set(
        "".join(traceback.format_exception(refusal.value)).replace("'", " ").split()
    )


@pytest.mark.parametrize("path", ["private/nothing", "private/nothing.tar", "private/*.tgz", "nowhere/x"])
def test_what_is_missing_is_named_at_once(minio, path):
    with pytest.raises(FileNotFoundError, match=f"s3://{path.replace('*', '.')}: no (such file|image)"):
        Loader(f"s3://{path}", storage_options=minio.options)


def test_an_object_that_is_replaced_is_an_error_even_under_skip(minio, numbered):
    shards = numbered(8)
    loader = Loader(minio.publish(shards), on_error="skip", storage_options=minio.options)
    (shards / "shard-001.tar").write_bytes((shards / "shard-000.tar").read_bytes())
    minio.publish(shards)
    with pytest.raises(OSError, match=r"shard-001\.tar: the file changed"):
        list(loader)


def test_tables_in_a_bucket(minio, folder):
    url = minio.publish(folder({"a.csv": b"n\n1\n2\n", "b/c.csv": b"n\n3\n", "_log/d.csv": b"n\n4\n"}))
    assert [batch["n"].tolist() for batch in TableLoader(url, storage_options=minio.options)] == [[1, 2, 3]]


def test_an_unknown_option_is_named_without_its_value(minio):
    with pytest.raises(ValueError, match=r"^storage_options has no option 'pasword' for s3://$"):
        Loader("s3://private/x", storage_options=minio.options | {"pasword": "hunter2"})


def test_the_race_takes_a_url(minio, tar, jpeg, tmp_path):
    url = minio.publish(tar({f"{i}.jpg": jpeg(300, 260, seed=i) for i in range(6)}).parent)
    keys = {
        "AWS_ACCESS_KEY_ID": minio.KEY,
        "AWS_SECRET_ACCESS_KEY": minio.SECRET,
        "AWS_ENDPOINT_URL": minio.url,
    }
    flags = ["--data", url, "--library", "headrace", "--samples", "16", "--batch-size", "8", "--quick"]
    command = [
        sys.executable,
        "-m",
        "headrace",
        "run",
        "loader",
        *flags,
        "--format",
        "json",
        "-o",
        tmp_path / "r",
    ]
    rows = json.loads(subprocess.check_output(command, env=os.environ | keys))
    assert {(row["params"]["data"], row["status"]) for row in rows} == {(url, "ok")}
    assert minio.SECRET not in (tmp_path / "r").read_text()
