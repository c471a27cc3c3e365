"""From what the user names to listings, before any rule says which files are samples."""

import io
import os
import shutil
import stat
import subprocess
import zipfile

import numpy as np
import pytest

from headrace._loading.errors import Failure
from headrace._loading.paths.names import IMAGES
from headrace._loading.remote import Remote
from headrace._loading.samples.listings.archives import list_archives
from headrace._loading.samples.listings.entries import read_entries
from headrace._loading.samples.listings.finding import ArchiveFile, TableFile, find_parts
from headrace._loading.samples.request import Request

REQUEST = Request(IMAGES, Remote())
SHOWN = ["top.txt", "a/1.jpg", "a/deep/0.cls", "a/deep-er/0.jpg", "a/deep/x/é.jpg", "a-b/2.png"]
HIDDEN = ["empty/.keep", ".git/1.jpg", "a/._1.jpg", "__MACOSX/a/1.jpg"]


def parts(*names):
    return find_parts([str(name) for name in names], REQUEST)


def listing_of(name):
    [part] = parts(name)
    return next(list_archives([part], REQUEST)) if isinstance(part, ArchiveFile) else part


def contents(listing):
    places = range(len(listing.names))[::-1]
    return dict(zip(listing.names[::-1], read_entries(listing, places, REQUEST.remote), strict=True))


def files_in(root, found):
    return [os.path.relpath(part.file.name, root) for part in found]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def parquet(**columns):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("form", ["folder", "tar", "gztar", "bztar", "xztar", "zip"])
def test_every_form_has_the_same_files_and_folders(folder, tmp_path, form):
    files = {name: name.encode() * 9 for name in SHOWN}
    root = folder(files | dict.fromkeys(HIDDEN, b""))
    if form != "folder":  # Its content must tell what it is.
        root = shutil.move(shutil.make_archive(tmp_path / "packed", form, root), tmp_path / "data")
    listing = listing_of(root)
    assert contents(listing) == files
    assert listing.folders == {"a", "a-b", "a/deep", "a/deep-er", "a/deep/x", "empty"}
    assert form != "folder" or listing.names == SHOWN


@pytest.mark.parametrize("form", ["tar", "gztar", "zip"])
def test_a_replaced_archive_gives_no_content(folder, tmp_path, form):
    path = shutil.make_archive(tmp_path / "a", form, folder({"1.jpg": bytes(100)}))
    listing, status = listing_of(path), os.stat(path)  # noqa: PTH116
    shutil.move(shutil.copy(path, tmp_path / "copy"), path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "changed" in contents(listing)["1.jpg"].cause


def test_many_archives_come_in_order(numbered):
    listings = list_archives(parts(numbered(20, per_shard=1)), REQUEST)
    assert [int(listing.names[0].partition(".")[0]) for listing in listings] == list(range(20))


def test_folders_that_link_to_one_another_are_refused(folder):
    root = folder({f"{i}/1.jpg": b"" for i in range(12)})
    for i, j in np.ndindex(12, 12):
        (root / f"{i}/to-{j}").symlink_to(f"../{j}")
    for source in (root, root / "**/*.jpg"):
        with pytest.raises(ValueError, match="folders link to one another"):
            parts(source)


def test_links_to_folders_above_are_not_followed(folder):
    root = folder({"train/a/1.jpg": b"", "train/b/2.jpg": b"", "val/3.jpg": b""}) / "train"
    (root / "a/up").symlink_to("..")
    (root / "b/higher").symlink_to("../..")
    (root / "c").symlink_to("a")
    for source in (root, root / "**/*.jpg"):
        assert listing_of(source).names == ["a/1.jpg", "b/2.jpg", "c/1.jpg"]


def test_more_nested_folders_than_python_could_recurse_into(tmp_path):
    subprocess.run(["mkdir", "-p", deep := tmp_path / ("a/" * 1100)], check=True)
    try:
        (deep / "0.jpg").touch()
        assert (
            listing_of(tmp_path).names
            == listing_of(tmp_path / "**/**/*.jpg").names
            == ["a/" * 1100 + "0.jpg"]
        )
    finally:
        subprocess.run(["rm", "-r", tmp_path / "a"], check=True)


def test_a_folder_without_pictures_stands_for_its_archives_or_else_its_parquet(folder):
    table = parquet(image=[bytes(99)])
    root = folder(
        {"x/b.tar": b"", "a.zip": b"", "x/1.parquet": table, "y/000_0": table, "_tmp/2.parquet": b""}
    )
    assert [(part.is_zip, type(part)) for part in parts(root)] == [(True, ArchiveFile), (False, ArchiveFile)]
    for name in files_in(root, parts(root)):
        (root / name).unlink()
    for source in (root, root / "*", root / "*/*", root / "**"):
        assert files_in(root, parts(source)) == ["x/1.parquet", "y/000_0"]
    (root / "_delta_log").mkdir()
    (root / "_delta_log/0.json").touch()
    for source in (root, root / "*", root / "*/*.parquet"):
        with pytest.raises(ValueError, match="Delta Lake"):
            parts(source)


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "zip", "parquet"])
def test_a_stray_picture_is_never_taken_for_the_data(folder, tar, kind):
    members = {f"{i}.xml": b"" for i in range(100)} | {"logo.png": bytes(99)}
    if kind.startswith("tar"):
        packed = tar(members, mode="w" + kind[3:].replace(".", ":")).read_bytes()
    else:
        packed = zipped(members) if kind == "zip" else parquet(image=[bytes(99)])
    root = folder({f"data/0.{kind}": packed, "assets/logo.png": b""})
    with pytest.raises(ValueError, match=rf"data/0\.{kind} and assets/logo\.png") as refusal:
        parts(root)
    for_packed, for_loose = str(refusal.value).split('"')[1::2]
    assert files_in(root, parts(for_packed)) == [f"data/0.{kind}"]
    assert listing_of(for_loose).names == ["assets/logo.png"]


def test_files_that_add_no_pictures_are_only_files(folder, tar):
    files = {"cat/1.jpg": b"small", "dog/2.jpg": bytes(99)}
    files["before-resizing.zip"] = zipped({"train/cat/1.jpg": b"larger"})
    files["before-sorting.tar"] = tar({"2.jpg": bytes(99)}).read_bytes()
    files["notes.tgz"] = tar({"notes.txt": b"", "._3.jpg": b""}, mode="w:gz").read_bytes()
    files["metadata.parquet"] = parquet(md5=[bytes(16)], image=[{"bytes": None, "path": "cat/1.jpg"}])
    files["export.parquet"] = parquet(image=[{"bytes": bytes(99), "path": "2.jpg"}])
    listing = listing_of(folder(files))
    assert (set(listing.names), listing.damage) == (set(files), [])


@pytest.mark.parametrize("name", ["a.tar", "a.zip", "a.parquet"])
def test_a_file_too_damaged_to_tell_is_reported(folder, name):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    root = folder({name: b"<html>", "logo.png": b""})
    assert [error.path for error in listing_of(root).damage] == [str(root / name)]


def test_pictures_named_one_by_one_are_one_selection(folder, monkeypatch):
    many = [f"cat/{i}.jpg" for i in range(50, 0, -1)]
    root = folder(dict.fromkeys([*many, "cats/1.jpg", "dog/photo", "a.tar", "b.jsonl"], b""))
    monkeypatch.chdir(root / "dog")
    tar, listing, table = parts(
        "../a.tar", "photo", "../b.jsonl", *(root / n for n in many), "../cats/./1.jpg"
    )
    assert (type(tar), type(table), table.is_parquet) == (ArchiveFile, TableFile, False)
    assert (listing.place, listing.is_selection) == (str(root), True)
    assert listing.names == ["dog/photo", *many, "cats/1.jpg"]
    with pytest.raises(FileNotFoundError, match=r"cat/0\.jpg: no such file"):
        parts(*(root / name for name in [*many, "cat/0.jpg"]))


def test_only_a_pattern_with_its_ending_matches_a_table_of_text(folder):
    root = folder({"a.csv": b"", "b.tsv": b"", "c.jpg": b""})
    assert files_in(root, parts(root / "*.{tsv,csv}")) == ["b.tsv", "a.csv"]
    assert listing_of(root / "*").names == ["c.jpg"]


def test_zips_from_other_tools(tmp_path):
    windows, link = zipfile.ZipInfo("cat\\1.jpg"), zipfile.ZipInfo("dog/link.jpg")
    windows.create_system, link.external_attr = 0, (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr(windows, b"one")
        archive.writestr(link, "../cat/1.jpg")
        archive.writestr("../cafXX.jpg", b"two")
        archive.writestr("bzip2.jpg", b"three", zipfile.ZIP_BZIP2)
        archive.writestr("secret.jpg", b"four")
        archive.getinfo("secret.jpg").flag_bits |= 1
    path.write_bytes(path.read_bytes().replace(b"XX", "é".encode()))  # As macOS does, without the flag.
    found = contents(listing_of(path))
    assert "method 12" in found.pop("bzip2.jpg").cause
    assert "encrypted" in found.pop("secret.jpg").cause
    assert found == {"cat/1.jpg": b"one", "dog/link.jpg": b"one", "café.jpg": b"two"}


def test_a_damaged_zip_never_gives_wrong_content(tmp_path):
    files, path = {"a.jpg": b"one" * 20, "b.jpg": b"two"}, tmp_path / "a.zip"
    whole = zipped(files)
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        assert listing_of(path).damage
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x88]) + whole[at + 1 :])
        listing = listing_of(path)
        assert len(listing.names) == 2 or listing.damage, at
        assert all(isinstance(c, Failure) or c in files.values() for c in contents(listing).values())
