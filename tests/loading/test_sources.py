"""Which samples a folder or a tar holds, and their labels and keys."""

import os
import subprocess
import tarfile

import numpy as np
import pytest

from headrace import Loader, SampleError


def listing(source, **options):
    loader = Loader(source, fields=("key", "label"), **options)
    return [(key, label) for keys, labels in loader for key, label in zip(keys, labels.tolist(), strict=True)]


def test_class_folders_are_read_as_imagefolder_reads_them(folder):
    datasets = pytest.importorskip("torchvision.datasets")
    names = [
        "b/2.jpg",
        "b/10.JPEG",
        "B/x.png",
        "a/z.jpg",
        "a/deep/1.jpg",
        "a/deep-er/1.jpg",
        "a/deep/x/0.jpg",
        "é/猫.jpg",
    ]
    root = folder(dict.fromkeys([*names, "a/notes.txt"], b""))
    reference = datasets.ImageFolder(root)
    assert Loader(root).classes == reference.classes
    assert listing(root) == [(os.path.relpath(path, root), label) for path, label in reference.samples]


def test_a_flat_folder_has_no_classes_and_stray_files_are_ignored(folder):
    strays = ["._a.jpg", ".DS_Store", "jpg", "notes/readme.txt", ".cache/c.jpg", "__MACOSX/d.jpg"]
    root = folder(dict.fromkeys(["b.jpg", "a.PNG", *strays], b""))
    assert listing(root) == [("a.PNG", -1), ("b.jpg", -1)]
    assert Loader(root).classes == []


def test_several_folders_share_their_classes_and_an_empty_class_keeps_its_number(folder):
    first, second = folder({"cat/1.jpg": b"", "dog/1.jpg": b""}), folder({"ant/.keep": b"", "dog/2.jpg": b""})
    assert listing([first, second]) == [("cat/1.jpg", 1), ("dog/1.jpg", 2), ("dog/2.jpg", 2)]


def test_links_are_followed_but_not_in_circles(folder):
    root, elsewhere = folder({"a/1.jpg": b""}), folder({"2.jpg": b""})
    (root / "b").symlink_to(elsewhere)
    (root / "a" / "up").symlink_to(root)
    assert listing(root) == [("a/1.jpg", 0), ("b/2.jpg", 1)]


def test_a_name_that_is_not_utf8_and_a_change_of_directory(folder, jpeg, pillow, monkeypatch):
    name, file = os.fsdecode(b"caf\xe9.jpg"), jpeg(16, 16)
    monkeypatch.chdir(folder({name: file}))
    loader = Loader(".", fields=("image", "key"))
    monkeypatch.chdir("/")
    [(images, keys)] = loader
    assert keys == [name]
    np.testing.assert_array_equal(images[0], pillow(file))


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_a_webdataset_shard(tar, jpeg, pillow, format):
    long, files = "v1.0/" + "x" * 150, [jpeg(24, 16, seed=i) for i in range(3)]
    members = {"./a.cls": b"7\n", "./a.jpg": files[0], "./a.mask.png": b"", f"{long}.jpg": files[1]}
    members |= {f"{long}.cls": "12\r\n".encode("utf-8-sig"), "cat.1.jpg": files[2], "cat.1.cls": b"3"}
    [(images, labels, keys)] = Loader(tar(members, format), fields=("image", "label", "key"))
    assert (keys, labels.tolist()) == (["a", long, "cat.1"], [7, 12, 3])
    np.testing.assert_array_equal(images, [pillow(file) for file in files])


@pytest.mark.parametrize("packed", ["whole", "content"])
def test_a_packed_folder_gives_what_the_folder_gives(folder, jpeg, tmp_path, packed):
    root = folder({f"{name}/cat.{i}.jpg": jpeg(16, 16, seed=i) for i, name in enumerate("abb")})
    (root / "b" / "hard.jpg").hardlink_to(root / "a" / "cat.0.jpg")
    (root / "b" / "soft.jpg").symlink_to("../a/cat.0.jpg")
    (root / "b" / "softer.jpg").symlink_to("soft.jpg")
    (root / "aa").mkdir()
    start = ["-C", root.parent, root.name] if packed == "whole" else ["-C", root, "."]
    subprocess.run(["tar", "--sort=name", "-cf", tmp_path / "data", *start], check=True)
    from_tar, from_folder = (Loader(s, fields=("image", "label", "key")) for s in (tmp_path / "data", root))
    assert from_tar.classes == from_folder.classes == ["a", "aa", "b"]
    [(images, labels, keys)] = from_tar
    np.testing.assert_equal(
        [(images, labels, [key.removeprefix(f"{root.name}/") for key in keys])], list(from_folder)
    )


def test_a_folder_of_shards_is_not_hidden_by_a_stray_image(tar):
    root = tar({"0.jpg": b"", "0.cls": b"4"}).parent
    assert listing(root) == [("0", 4)]
    (root / "preview.png").touch()
    with pytest.raises(ValueError, match=r"both images and tars, such as shard\.tar"):
        Loader(root)


def test_joined_shards_keep_each_samples_own_label(tar):
    first, second = (
        tar({"0.jpg": b"", "0.cls": b"1", "1.jpg": b"", "1.cls": b"2"}),
        tar({"0.cls": b"3", "0.jpg": b""}),
    )
    glued = first.with_name("glued.tar")
    glued.write_bytes(first.read_bytes() + second.read_bytes())
    with pytest.raises(SampleError, match="data follows the end of the tar"):
        Loader(glued)
    subprocess.run(["tar", "-Af", first, second], check=True)
    assert listing(first) == [("0", 1), ("1", 2), ("0", 3)]


def test_a_record_is_one_sample_and_gets_no_label_from_its_folder(tar):
    members = {"x/1.jpg": b"", "x/1.png": b"", "x/1.cls": b"7", "x/2.jpg": b"", "y/3.jpg": b""}
    with pytest.raises(SampleError, match=r"x/2\.jpg: it has no label"):
        Loader(tar(members))
    assert listing(tar(members), on_error="skip") == [("x/1", 7)]
    assert list(Loader(tar(members), fields=("key",))) == [(["x/1", "x/2", "y/3"],)]


@pytest.mark.parametrize("kept_blocks", [4, 4.5, 5.5, 6])
def test_a_cut_off_tar_is_never_taken_for_a_whole_one(tar, kept_blocks):
    path = tar(
        {f"{i}.{kind}": b"1".ljust(512 if kind == "jpg" else 1) for i in "ab" for kind in ("jpg", "cls")},
        tarfile.GNU_FORMAT,
    )
    os.truncate(path, int(kept_blocks * 512))
    with pytest.raises(SampleError, match=r"shard\.tar: the tar is cut off"):
        Loader(path)
    assert listing(path, on_error="skip") == [("a", 1)]


def test_a_label_that_is_no_number(tar):
    path = tar({"a.jpg": b"", "a.cls": b"cat", "b.jpg": b"", "b.cls": b"2"})
    with pytest.raises(SampleError, match=r"a\.jpg: its \.cls member holds 'cat'"):
        Loader(path)
    assert listing(path, on_error="skip") == [("b", 2)]


def test_a_tar_that_changes_after_listing_gives_no_wrong_picture(tar, jpeg):
    path = tar({"a.jpg": jpeg(16, 16)})
    loader = Loader(path)
    os.utime(path, (0, 0))
    with pytest.raises(SampleError, match=r"shard\.tar: a\.jpg: the archive changed"):
        list(loader)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_tar_that_is_only_touched_goes_on_and_one_that_is_replaced_does_not(tar, jpeg, mode):
    def shard(label):
        path = tar(
            {
                f"{i}.{end}": data
                for i in range(40)
                for end, data in {"jpg": jpeg(8, 8), "cls": label}.items()
            },
            mode=mode,
        )
        os.utime(path, (0, 0))
        return path

    loader = Loader(path := shard(b"1"), batch_size=2, fields=("image", "label", "cls"))
    batches = iter(loader)
    next(batches)
    path.chmod(0o444)
    path.with_name("link.tar").hardlink_to(path)
    assert len(list(batches)) == 19
    assert len(list(loader)) == 20
    shard(b"2").replace(path)
    with pytest.raises(SampleError, match="the archive changed"):
        list(loader)


def test_sources_without_samples_are_errors(folder, tar, tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere: no such file"):
        Loader(tmp_path / "nowhere")
    for empty in (folder({"a/notes.txt": b""}), tar({}), [], [folder({"a.jpg": b""}), folder({})]):
        with pytest.raises(ValueError, match="holds no images"):
            Loader(empty)
    with pytest.raises(ValueError, match=r"no images that can be read; .*a\.tar: not a tar"):
        Loader(folder({"a.tar": b"<html>"}), on_error="skip")
    with pytest.raises(ValueError, match="Zstandard archive; unpack it"):
        Loader(folder({"a.tar.zst": b"\x28\xb5\x2f\xfd" + bytes(600)}) / "a.tar.zst")
    with pytest.raises(TypeError, match="source must be a path"):
        Loader(7)


@pytest.mark.parametrize(
    ("names", "kept"),
    [(["a.jpg", "a.cls"], []), (["a.jpg", "b.jpg", "c.jpg", "c.cls", "a.cls"], [("c", 1)])],
)
def test_a_sample_whose_label_was_cut_off_does_not_come_without_it(tar, names, kept):
    path = tar(dict.fromkeys(names, b"1"), tarfile.GNU_FORMAT)
    os.truncate(path, 1024 * (len(names) - 1) + 100)
    assert listing([path, tar({"z.jpg": b"", "z.cls": b"2"})], on_error="skip") == [*kept, ("z", 2)]


def test_a_sparse_member_is_not_read_as_if_it_were_whole(tmp_path):
    with tarfile.open(path := tmp_path / "sparse.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        for name, kind in [("a.bmp", tarfile.GNUTYPE_SPARSE), ("b.bmp", tarfile.REGTYPE)]:
            member = tarfile.TarInfo(name)
            member.type = kind
            archive.addfile(member)
    with pytest.raises(SampleError, match=r"a\.bmp: it is stored as a sparse file"):
        Loader(path)
    assert listing(path, on_error="skip") == [("b.bmp", -1)]


def test_a_negative_size_in_a_header_is_damage(tar):
    path, member = tar({"a.jpg": b"", "a.cls": b"1"}, tarfile.GNU_FORMAT), tarfile.TarInfo("b.jpg")
    member.size = -512
    path.write_bytes(path.read_bytes()[:1536] + member.tobuf(tarfile.GNU_FORMAT) + bytes(1024))
    with pytest.raises(SampleError, match=r"damaged after a\.cls"):
        Loader(path)


@pytest.mark.parametrize("pattern", [False, True])
def test_a_top_folder_that_cannot_be_read_follows_on_error(folder, jpeg, monkeypatch, pattern):
    root = folder({"open/1.jpg": jpeg(8, 8), "shut/2.jpg": jpeg(8, 8)})
    scandir = os.scandir

    def refusing(path):  # No permission keeps root out.
        if str(path).endswith("shut"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    source = f"{root}/{{open,shut}}" if pattern else [root / "open", root / "shut"]
    with pytest.raises(SampleError, match="shut: Permission denied"):
        Loader(source)
    loader = Loader(source, on_error="skip")
    assert [len(images) for images, _ in loader] == [1]
    assert [error.path for error in loader.errors] == [str(root / "shut")]
