"""WebDataset members, and the files beside an image, as fields of a batch."""

import subprocess

import pytest

from headrace import Loader, SampleError

either_kind = pytest.mark.parametrize("mode", ["w", "w:gz"])


@either_kind
def test_members_come_as_text_json_or_bytes(tar, jpeg, pillow, mode):
    image = jpeg(8, 8)
    record = {"JPG": image, "txt": "猫\n".encode("utf-8-sig"), "json": b'{"a": [1]}', "cls": b"3"}
    record |= {"seg.png": b"mask", "alt.txt": b"other", "npy": b""}
    path = tar({f"./v1.0/{i}.{kind}": content for kind, content in record.items() for i in "ab"}, mode=mode)
    fields = ("image", "key", "txt", "json", "cls", "seg.png", "alt.txt", "npy", "jpg", "encoded")
    [(images, keys, *members)] = Loader(path, fields=fields)
    assert (images == pillow(image)).all()
    assert keys == ["v1.0/a", "v1.0/b"]
    assert members == [
        [value] * 2 for value in ("猫\n", {"a": [1]}, b"3", b"mask", "other", b"", image, image)
    ]


def test_an_image_that_is_asked_for_as_a_field_is_no_sample(tar):
    assert list(Loader(tar({"7.jpg": b"a", "7.mask.png": b"b"}), fields=("key", "mask.png"))) == [
        (["7"], [b"b"])
    ]


@either_kind
def test_shards_without_images(tar, mode):
    path = tar(
        {"a.bin": b"1", "a.meta.json": b"1", "b.meta.json": b"2", "b.bin": b"2", "README": b""}, mode=mode
    )
    assert list(Loader(path, fields=("key", "bin", "meta.json"))) == [(["a", "b"], [b"1", b"2"], [1, 2])]
    with pytest.raises(ValueError, match="holds no images"):
        Loader(path, fields=("image", "bin"))


@either_kind
@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"b.txt": b""}, r"it has no \.json member"),
        ({"b.txt": b"", "b.json": b"{"}, r"its \.json member cannot be read"),
        ({"b.txt": b"\xff", "b.json": b"0"}, r"its \.txt member cannot be read"),
    ],
)
def test_a_missing_or_unreadable_member_is_a_bad_sample(tar, jpeg, mode, members, cause):
    good = {f"{name}.{kind}": b'"%s"' % name.encode() for name in "ac" for kind in ("txt", "json")}
    path = tar({f"{name}.jpg": jpeg(8, 8) for name in "abc"} | good | members, mode=mode)
    with pytest.raises(SampleError, match=rf"shard\.tar: b\.jpg: {cause}"):
        list(Loader(path, fields=("image", "txt", "json")))
    [(images, _, values)] = Loader(path, fields=("image", "txt", "json"), on_error="skip")
    assert (len(images), values) == (2, ["a", "c"])


def test_joined_shards_keep_each_samples_own_members(tar):
    first, second = (tar({"0.jpg": text, "0.txt": text}) for text in (b"one", b"two"))
    subprocess.run(["tar", "-Af", first, second], check=True)
    assert list(Loader(first, fields=("jpg", "txt"))) == [([b"one", b"two"], ["one", "two"])]


def test_in_a_folder_members_are_the_files_beside_the_image(folder):
    root = folder(
        {"a/1.JPG": b"one", "a/1.txt": b"cat", "a/2.png": b"two", "a/2.txt": b"dog", "b/3.jpg": b""}
    )
    loader = Loader(root, fields=("encoded", "txt"), on_error="skip")
    assert list(loader) == [([b"one", b"two"], ["cat", "dog"])]
    assert [error.cause for error in loader.errors] == ["3.txt: No such file or directory"]
    assert loader.stats().bytes_read == 12


def test_a_field_that_no_sample_has_is_refused_at_once(tar):
    with pytest.raises(ValueError, match=r"no sample has a \.labels member"):
        Loader(tar({"a.jpg": b"", "a.cls": b"1"}), fields=("image", "labels"))
