"""Native reading of each form of location, against the files that `zipfile` and `tarfile` write."""

import os
import random
import tarfile
import zipfile

import pytest

from headrace._loading import _native

CONTENTS = [b"", b"a", b"abc" * 9000, *(random.Random(n).randbytes(n) for n in (15, 16, 17, 70_001))]
NUMBERS = ("offset", "size", "stamp", "packed", "crc", "method")


def stamp(path):
    with path.open("rb") as file:
        return _native.file_stamp(file.fileno())


def zipped(path, contents, method):
    with zipfile.ZipFile(path, "w", method) as archive:
        for i, content in enumerate(contents):
            with archive.open("n" * (i + 1), "w", force_zip64=i % 2) as member:
                member.write(content)
    return members(path)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return [
            (
                bytes(path),
                (m.header_offset, m.file_size, stamp(path), m.compress_size, m.CRC, m.compress_type),
            )
            for m in archive.infolist()
        ]


def test_every_form_in_one_call(tmp_path, folder, tar):
    files = {str(i): content for i, content in enumerate(CONTENTS)}
    root, shard = folder(files), tar(files)
    with tarfile.open(shard) as archive:
        in_tar = [(bytes(shard), (m.offset_data, m.size, stamp(shard))) for m in archive]
    forms = [
        CONTENTS,
        [(bytes(root / name), None) for name in files],
        in_tar,
        zipped(tmp_path / "stored.zip", CONTENTS, zipfile.ZIP_STORED),
        zipped(tmp_path / "deflated.zip", CONTENTS, zipfile.ZIP_DEFLATED),
    ]
    interleaved = [location for row in zip(*forms, strict=True) for location in row]
    assert _native.read_files(interleaved) == ([content for content in CONTENTS for _ in forms], {})


def test_a_file_that_cannot_be_read_costs_only_its_place(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "a").write_bytes(b"a")
    paths = [os.fsencode(f"{tmp_path}/{name}") for name in ("gone", "pipe", "a", "a\0b")]
    assert _native.read_files([(path, None) for path in paths]) == (
        [b"", b"", b"a", b""],
        {0: "No such file or directory", 1: "not a regular file", 3: "its path holds a null byte"},
    )


@pytest.mark.parametrize(
    ("lie", "cause"),
    [
        ({"size": 2**30 + 1}, "limit of 1 GiB"),
        ({"size": 2**30}, "sizes that do not fit"),
        ({"size": 26_999}, "not of the size"),
        ({"size": 27_001}, "not of the size"),
        ({"packed": 2**30}, "ends early"),
        ({"packed": 40}, "damaged"),
        ({"offset": 1}, "header in the zip is damaged"),
        ({"offset": -5}, "ends early"),
        ({"offset": 2**63 - 1}, "ends early"),
        ({"crc": 0}, "CRC-32"),
        ({"method": 0}, "sizes that do not fit"),
        ({"method": 12}, "method 12"),
        ({"stamp": 0}, "changed after it was listed"),
    ],
)
def test_a_zip_that_lies(tmp_path, lie, cause):
    [(path, numbers)] = zipped(tmp_path / "a.zip", [b"abc" * 9000], zipfile.ZIP_DEFLATED)
    told = dict(zip(NUMBERS, numbers, strict=True)) | lie
    contents, causes = _native.read_files([(path, tuple(told.values())), (path, numbers)])
    assert contents == [b"", b"abc" * 9000]
    assert cause in causes[0]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_no_damage_to_a_zip_member_gives_other_bytes(tmp_path, method):
    content, path = b"some words, some more words" * 4, tmp_path / "a.zip"
    [(name, (offset, size, _, *packing))] = zipped(path, [content], method)
    whole, causes = path.read_bytes(), set()
    for at in range(whole.index(b"PK\1\2")):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        [read], found = _native.read_files([(name, (offset, size, stamp(path), *packing))])
        assert read == (b"" if found else content)
        causes.update(found.values())
    assert {"it fails the zip's CRC-32 check", "it is encrypted; unpack the zip first"} <= causes


def test_a_replacement_of_the_same_size_and_time_has_another_stamp(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(name.encode())
        os.utime(tmp_path / name, (0, 0))
    before = stamp(tmp_path / "a")
    assert 0 <= before == stamp(tmp_path / "a") < 2**63
    (tmp_path / "b").replace(tmp_path / "a")
    assert stamp(tmp_path / "a") != before
