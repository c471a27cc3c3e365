"""Our parser of tar headers, against tarfile."""

import io
import tarfile
from contextlib import suppress

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from headrace._loading.samples.tar_headers import BadHeaderError, Kind, members

KINDS = {
    tarfile.REGTYPE: Kind.FILE,
    tarfile.DIRTYPE: Kind.FOLDER,
    tarfile.LNKTYPE: Kind.HARD_LINK,
    tarfile.SYMTYPE: Kind.SYMBOLIC_LINK,
    tarfile.FIFOTYPE: Kind.OTHER,
}
PART = st.text("ab =\né", min_size=1, max_size=9) | st.sampled_from(["x" * 99, "y" * 100, "path=" * 30])
NAME = st.lists(PART, min_size=1, max_size=3).map("/".join)


@st.composite
def tars(draw):
    file = io.BytesIO()
    format = draw(st.sampled_from([tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]))
    with tarfile.open(fileobj=file, mode="w", format=format, pax_headers={"comment": "all"}) as archive:
        for name in draw(st.lists(NAME, max_size=4)):
            member = tarfile.TarInfo(name)
            member.type, member.mtime = draw(st.sampled_from(list(KINDS))), 1.5
            member.size = draw(st.sampled_from([0, 1, 512, 513])) * member.isreg()
            member.linkname = draw(NAME) if member.islnk() or member.issym() else ""
            try:
                archive.addfile(member, io.BytesIO(bytes(member.size)))
            except ValueError:  # The name is too long for ustar.
                assume(False)
    return file.getvalue()


@settings(max_examples=150)
@given(tars().filter(lambda content: content[156:157] != b"g" or any(content[1024:1536])))
def test_members_are_those_that_tarfile_finds(content):
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        expected = [(m.name, KINDS[m.type], m.offset_data, m.size, m.linkname) for m in archive]
    assert [(m.name.rstrip("/"), *m[1:]) for m in members(io.BytesIO(content))] == expected


def test_a_member_of_more_than_8_gib():
    for format in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        member = tarfile.TarInfo("large")
        member.size = 2**34
        assert next(members(io.BytesIO(member.tobuf(format)))).size == 2**34


@settings(max_examples=300)
@given(tars(), st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_gives_one_kind_of_error_and_never_goes_back(content, changes):
    damaged, offsets = bytearray(content), []
    for place, value in changes:
        damaged[place] = value
    with suppress(BadHeaderError):
        offsets.extend(member.offset for member in members(io.BytesIO(damaged)))
    assert offsets == sorted(set(offsets))
