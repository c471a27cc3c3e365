"""Buckets and URLs give the listings that a local copy gives."""

import shutil

import pytest

from headrace._loading.paths.names import IMAGES
from headrace._loading.remote import Remote
from headrace._loading.samples.listings.archives import list_archives
from headrace._loading.samples.listings.entries import read_entries
from headrace._loading.samples.listings.finding import ArchiveFile, find_parts
from headrace._loading.samples.request import Request

NAMES = ["top.txt", "ant/.keep", "cat/1.jpg", "cat/1.cls", "cat/._1.jpg", "cat-like/2.png", "dog/3.jpg"]


def described(names, options=None):
    request = Request(IMAGES, Remote(options))
    listings = [
        next(list_archives([part], request)) if isinstance(part, ArchiveFile) else part
        for part in find_parts([str(name) for name in names], request)
    ]
    return [
        (each.names, each.folders, each.is_selection, each.damage, each.heads, contents)
        for each in listings
        for contents in [read_entries(each, range(len(each.names)), request.remote)]
    ]


@pytest.fixture
def root(folder):
    return folder({name: name.encode() * 20 for name in NAMES})


def test_a_bucket_is_a_folder(minio, root):
    url = minio.publish(root)
    (root / "bee").mkdir()
    minio.client.put_object(Bucket="private", Key=f"{root.name}/bee/", Body=b"")
    for ending in [
        "",
        "/",
        "/cat",
        "/*",
        "/**",
        "/*/*.jpg",
        "/{dog,cat}",
        "/{dog/3,cat/1}.jpg",
        "/c*/**/?.*",
    ]:
        assert described([url + ending], minio.options) == described([f"{root}{ending}"]), ending
    for ending in ["/nowhere", "/{cat,dgo}/*.jpg", "/*.gif", "/cat/9.jpg"]:
        with pytest.raises(FileNotFoundError):
            described([url + ending], minio.options)


def test_a_stray_picture_in_a_bucket_is_not_taken_for_the_data(minio, numbered):
    shards = numbered(4)
    (shards / "logo.png").touch()
    with pytest.raises(ValueError, match=r"such as shard-000\.tar and logo\.png"):
        described([minio.publish(shards)], minio.options)


@pytest.mark.parametrize("form", ["tar", "gztar", "zip"])
def test_an_archive_behind_a_url(web, root, form):
    path = shutil.move(shutil.make_archive(web.root / "packed", form, root), web.root / "data")
    assert described([f"{web.url}/data"]) == described([path])


def test_pictures_behind_urls(web, root):
    web.publish(root)
    names = ["dog/3.jpg", "cat/1.jpg"]
    assert described(f"{web.url}/{root.name}/{n}" for n in names) == described(root / n for n in names)


def test_the_first_missing_name_ends_a_huge_pattern(web):
    with pytest.raises(FileNotFoundError, match=r"/00\.tar"):
        described([web.url + "/{0..999}{0..998}.tar"])
