"""Globs and brace patterns."""

import subprocess

import pytest

from headrace import Loader
from headrace._loading.paths.patterns import expand_braces

NAMES = ["ant/1.png", "cat/1.jpg", "cat/2.jpg", "cat/deep/0.jpg", "dog/1.jpg", "eel/1.jpg"]


def listing(source):
    [(keys, labels)] = Loader(source, fields=("key", "label"))
    return list(zip(keys, labels.tolist(), strict=True))


@pytest.fixture
def train(folder):
    strays = ["cat/._1.jpg", "cat/notes.txt", "__MACOSX/1.jpg", "README"]
    return folder({f"set[1]/train/{name}": b"" for name in NAMES + strays}) / "set[1]/train"


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*/*.jpg", [("cat/1.jpg", 1), ("cat/2.jpg", 1), ("dog/1.jpg", 2), ("eel/1.jpg", 3)]),
        ("{eel,dog}/*", [("eel/1.jpg", 1), ("dog/1.jpg", 0)]),
        ("{dog,eel}", [("dog/1.jpg", 0), ("eel/1.jpg", 1)]),
        ("cat/*.jpg", [("1.jpg", -1), ("2.jpg", -1)]),
        ("cat/{1..2}.jpg", [("1.jpg", -1), ("2.jpg", -1)]),
        ("[a-c]*/1.{png,jp?}", None),
    ],
)
def test_images_get_the_keys_and_labels_of_the_folder_where_the_pattern_starts(train, pattern, expected):
    assert listing(train / pattern) == (expected or [("ant/1.png", 0), ("cat/1.jpg", 1)])


@pytest.mark.parametrize("pattern", ["**", "**/*", "**/*.{png,jpg}", "../t*"])
def test_a_pattern_that_matches_everything_gives_what_the_folder_gives(train, pattern):
    assert listing(train / pattern) == listing(train)


def test_matched_folders_are_classes_only_if_none_has_folders(train):
    with pytest.raises(ValueError, match=r"ant, which looks like a class, and .*cat, which has folders"):
        Loader(train / "*")
    (train / "cat/deep").rename(train / "deep")
    (train / "bee").mkdir()
    assert listing(train / "*") == listing(train)


def test_folders_of_classes_are_sources_of_their_own(folder):
    root = folder({"train/cat/1.jpg": b"", "train/dog/2.jpg": b"", "val/dog/3.jpg": b""})
    assert listing(root / "{train,val}") == [("cat/1.jpg", 0), ("dog/2.jpg", 1), ("dog/3.jpg", 1)]


@pytest.mark.parametrize("compressed", [False, True])
def test_patterns_of_shards(numbered, compressed, monkeypatch):
    monkeypatch.chdir(numbered(12, per_shard=1, compressed=compressed))
    ending = ".tar" + ".gz" * compressed
    assert [label for _, label in listing("shard-{008..011}" + ending)] == [8, 9, 10, 11]
    assert [label for _, label in listing("shard-*")] == list(range(12))
    with pytest.raises(FileNotFoundError, match=r"shard-012\.tar.*: no such file"):
        Loader("shard-{008..012}" + ending)
    with pytest.raises(FileNotFoundError, match=r"\*\.jpg: no image, tar or folder matches"):
        Loader("*.jpg")
    with pytest.raises(ValueError, match="more than 1,000,000 names"):
        Loader("{0..9999999999}.tar")


@pytest.mark.parametrize(
    "pattern", ["a{8..11}", "{08..11}{x,y}", "{3..1}", "{0..010}", "a{,b}{c}", "{0..10}"]
)
def test_braces_expand_as_in_bash(pattern):
    assert (
        list(expand_braces(pattern))
        == subprocess.check_output(["bash", "-c", f"echo {pattern}"], text=True).split()
    )


def test_a_name_that_exists_is_no_pattern(folder):
    assert listing(folder({"a[1]{2,3}.jpg": b"", "a12.jpg": b""}) / "a[1]{2,3}.jpg") == [
        ("a[1]{2,3}.jpg", -1)
    ]


def test_a_folder_that_braces_name_must_exist_but_need_not_match(folder):
    root = folder({"cat/1.jpg": b"", "dog/2.jpg": b""})
    assert listing(root / "{cat,dog}/1.{jp*,pn*}") == [("cat/1.jpg", 0)]
    with pytest.raises(FileNotFoundError, match="dgo: no such folder"):
        Loader(root / "{cat,dgo}/*.jpg")
