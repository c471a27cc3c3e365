"""Tars in each format that `tarfile` writes, with each kind of member."""

import io
import tarfile

FORMATS = [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]
LONG = "folder-é/" * 11 + "name.jpg"


def member(name, content=b"", **attributes):
    info = tarfile.TarInfo(name)
    info.size = len(content)
    for attribute, value in attributes.items():
        setattr(info, attribute, value)
    return info, content


def archive(format, *members, **options):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=format, **options) as packed:
        for info, content in members:
            packed.addfile(info, io.BytesIO(content))
        end = file.tell() + 2 * tarfile.BLOCKSIZE
    return file.getvalue()[:end]


def tars():
    record = [member("0.jpg", b"pixels"), member("0.cls", b"7"), member("0.txt", b"a caption")]
    for format in FORMATS:
        yield archive(format, *record, member("1.jpg", b"more"))
        yield archive(
            format, member("./cat", type=tarfile.DIRTYPE), member("./cat/.hidden.jpg"), member(LONG)
        )
        target = "0.jpg" if format == tarfile.USTAR_FORMAT else LONG
        links = [member(f"{i}.jpg", type=kind, linkname=target) for i, kind in enumerate([b"1", b"2"], 1)]
        yield archive(format, record[0], *links, member("pipe", type=tarfile.FIFOTYPE))
    yield archive(
        tarfile.GNU_FORMAT, member("0.cls", b"seven"), member("1.cls", type=tarfile.LNKTYPE), *record[:1]
    )
    yield archive(tarfile.GNU_FORMAT, member("old/", type=tarfile.AREGTYPE), member("s.jpg", type=b"S"))
    for records in [{"size": "1"}, {"GNU.sparse.size": "9", "GNU.sparse.name": "s.jpg"}, {"mtime": "1.5"}]:
        yield archive(
            tarfile.PAX_FORMAT, member("a.jpg", b"x", pax_headers=records), pax_headers={"comment": "all"}
        )
    for format in FORMATS[1:]:
        yield member("large.jpg", size=2**34)[0].tobuf(format)


def headers():
    for content in tars():
        yield content[: tarfile.BLOCKSIZE] + b"\1"  # With a mended checksum.
    yield member(LONG)[0].tobuf(tarfile.USTAR_FORMAT) + b"\0"


def archives():
    for i, content in enumerate(tars()):
        yield content + bytes([17 * i % 256])  # The size of a chunk.
