"""The native walker of tars, against tarfile, and the damage that it must find."""

import gzip
import io
import tarfile

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from headrace._loading._native import TarKind, TarWalker
from headrace._loading.errors import Failure
from headrace._loading.samples.listings.archives import list_archive
from headrace._loading.samples.listings.kinds import ArchiveFile
from headrace._loading.samples.listings.tar_files import TarFiles
from headrace._loading.samples.listings.trees import FolderTree

KINDS = {
    tarfile.REGTYPE: None,
    tarfile.DIRTYPE: TarKind.FOLDER,
    tarfile.LNKTYPE: TarKind.HARD_LINK,
    tarfile.SYMTYPE: TarKind.SYMBOLIC_LINK,
    tarfile.FIFOTYPE: TarKind.OTHER,
}
PART = st.text("ab =\né", min_size=1, max_size=9) | st.sampled_from(["x" * 99, "y" * 100, "path=" * 30])
NAME = st.lists(PART, min_size=1, max_size=3).map("/".join)


@st.composite
def tars(draw):
    file = io.BytesIO()
    format = draw(st.sampled_from([tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]))
    with tarfile.open(fileobj=file, mode="w", format=format, pax_headers={"comment": "all"}) as archive:
        for name in draw(st.lists(NAME, min_size=1, max_size=4)):
            member = tarfile.TarInfo(name)
            member.type, member.mtime = draw(st.sampled_from(list(KINDS))), 1.5
            member.size = draw(st.sampled_from([0, 1, 512, 513])) * member.isreg()
            member.linkname = draw(NAME) if member.islnk() or member.issym() else ""
            try:
                archive.addfile(member, io.BytesIO(b"x" * member.size))
            except ValueError:  # The name is too long for ustar.
                assume(False)
    return file.getvalue()


def chunks_of(content, size):
    return (content[at : at + size] for at in range(0, len(content), size))


def rows(batches):
    return [
        (name, *others.get(place, (None, "")), *np.frombuffer(extents, np.int64)[2 * place :][:2])
        for names, extents, _, others in filter(None, batches)
        for place, name in enumerate(names)
    ]


def listed(path, content=None):
    if content is not None:
        path.write_bytes(content)
    return list_archive(ArchiveFile(FolderTree(str(path.parent)).file(path.name), is_zip=False))


def damage_of(path, content):
    """What a listing says of it, which a stream must say too."""
    causes, stream = [error.cause for error in listed(path, content).damage], TarFiles(iter([content]), "")
    list(stream)
    assert causes == ([stream.damage] if stream.damage else [])
    return stream.damage


@settings(max_examples=150)
@given(tars(), st.integers(1, 3000))
def test_members_are_those_that_tarfile_finds(content, chunk):
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        expected = [(m.name, KINDS[m.type], m.linkname, m.offset_data, m.size) for m in archive]
    assert rows(map(TarWalker(512).feed, chunks_of(content, chunk))) == expected


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_member_of_more_than_8_gib(tmp_path, format):
    large, after = tarfile.TarInfo("large"), tarfile.TarInfo("after")
    large.size = 2**34
    with (tmp_path / "a.tar").open("wb") as file:
        file.write(large.tobuf(format))
        file.seek(large.size, io.SEEK_CUR)
        file.write(after.tobuf(format) + bytes(1024))
    listing = listed(tmp_path / "a.tar")
    assert (listing.names, listing.extents[:, 1].tolist(), listing.damage) == (
        ["large", "after"],
        [2**34, 0],
        [],
    )


def test_many_members_of_all_sizes(tar):
    sizes = np.random.default_rng(0).choice([0, 3, 64, 65, 700, 9000, 200_000], 5000, p=[0.166] * 6 + [0.004])
    files = {f"{i}.bin": bytes([i % 251]) * size for i, size in enumerate(sizes)}
    listing = listed(path := tar(files, tarfile.GNU_FORMAT))
    content = path.read_bytes()
    assert [content[at : at + size] for at, size in listing.extents] == list(files.values())
    assert listing.heads == [file if len(file) <= 64 else None for file in files.values()]
    assert dict(TarFiles(chunks_of(gzip.compress(content, 1), 1000), "")) == files


def test_every_cut_and_every_zeroed_block_is_found(tar):
    path = tar({"a.jpg": b"x" * 600, "é.jpg": b"y" * 512, "b.cls": b"1"})
    content, whole = path.read_bytes(), listed(path)
    end = whole.extents[-1, 0] + 512
    for length in range(0, end + 512, 64):
        assert damage_of(path, content[:length])
        assert listed(path).names == whole.names[: (whole.extents.sum(1) <= length).sum()]
    for at in range(0, end, 512):
        is_content = any(offset <= at < offset + size for offset, size in whole.extents)
        assert bool(damage_of(path, content[:at] + bytes(512) + content[at + 512 :])) != is_content


@pytest.mark.parametrize("length", [1024, 3 << 20, 20 << 20])
def test_a_hole_of_any_length_is_found(tar, length):
    path = tar({"a.jpg": b"x", "b.jpg": b"y"}, tarfile.GNU_FORMAT)
    content = path.read_bytes()
    assert "zeros" in damage_of(path, content[:1024] + bytes(length) + content[1024:])
    assert listed(path).names == ["a.jpg"]


def test_padding_is_told_from_an_unfinished_download(tar):
    path = tar({"a.jpg": b"x"})
    content = path.read_bytes()
    for record in (126 * 512, 1 << 20, 4 << 20):
        assert damage_of(path, content.ljust(record, b"\0")) is None
    assert "unfinished download" in damage_of(path, content.ljust(300 * 10240, b"\0"))


def test_a_compressed_tar_keeps_what_lies_before_a_cut_but_nothing_after_a_bad_checksum(tar):
    noise = np.random.default_rng(0).bytes
    path = tar({f"{i}.jpg": noise(50_000) for i in range(4)}, mode="w:gz")
    content = path.read_bytes()
    assert "after 1.jpg" in damage_of(path, content[:120_000])
    assert listed(path).names == ["0.jpg", "1.jpg"]
    listing = listed(path, content[:-8] + bytes(4) + content[-4:])
    assert listing.names == []
    assert "damaged at an unknown place" in listing.damage[0].cause


def test_links_and_sparse_members(tmp_path):
    members = [
        ("a/1.jpg", tarfile.REGTYPE, ""),
        (".hidden", tarfile.SYMTYPE, "a/1.jpg"),
        ("a/hard.jpg", tarfile.LNKTYPE, "./a/1.jpg"),
        ("a/1.jpg", tarfile.REGTYPE, ""),
        ("a/soft.jpg", tarfile.SYMTYPE, "../.hidden"),
        ("out.jpg", tarfile.SYMTYPE, "../a/1.jpg"),
        ("loop.jpg", tarfile.SYMTYPE, "loop.jpg"),
        ("sparse.jpg", tarfile.GNUTYPE_SPARSE, ""),
    ]
    with tarfile.open(path := tmp_path / "a.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        for place, (name, kind, target) in enumerate(members):
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.size = kind, target, int(kind == tarfile.REGTYPE)
            archive.addfile(member, io.BytesIO(b"%d" % place))
    listing = listed(path)
    assert listing.heads[:4] == [b"0", b"0", b"3", b"3"]
    assert {listing.names[place]: cause[:12] for place, cause in listing.unreadable.items()} == {
        "out.jpg": "it is a link",
        "loop.jpg": "it is a link",
        "sparse.jpg": "it is stored",
    }
    streamed = [content for _, content in TarFiles(iter([path.read_bytes()]), "")]
    assert [each for each in streamed if not isinstance(each, Failure)] == [b"0", b"3"]
    assert len(streamed) == len(listing.names)
