"""The fuzz target for listing and streaming a tar, against `tarfile`. Run as a program, it needs atheris.

An input is a tar, and then a byte that says in what chunks it is streamed.
"""

import inspect
import io
import posixpath
import sys
import tarfile
import tempfile
from contextlib import suppress

from headrace._loading.samples.compression import is_plain_tar
from headrace._loading.samples.listings import archives, tar_files, tar_members
from headrace._loading.samples.listings.archives import list_archive
from headrace._loading.samples.listings.kinds import ArchiveFile
from headrace._loading.samples.listings.tar_files import TarFiles
from headrace._loading.samples.listings.trees import FolderTree

BLOCK = tarfile.BLOCKSIZE
CHECKSUM = slice(148, 156)


def mended(content):
    """With a right checksum in each block that looks like a header, or no change would get past it."""
    blocks = [bytearray(content[at : at + BLOCK]) for at in range(0, len(content), BLOCK)]
    for block in blocks:
        if block[CHECKSUM].endswith(b"\0 "):
            block[CHECKSUM] = b" " * 8
            block[CHECKSUM] = b"%06o\0 " % sum(block)
    return b"".join(blocks)


def by_tarfile(content):
    """Its files by their offsets, or none if it meets damage, for which it has errors of many kinds."""
    with suppress(Exception), tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        return {member.offset_data: member for member in archive if member.isreg() and not member.issparse()}
    return {}


def is_unambiguous(content, member):
    """Where the formats leave room, we do as GNU tar does, and `tarfile` does not."""
    headers = [content[at : at + BLOCK] for at in range(member.offset, member.offset_data, BLOCK)]
    stray_prefix = headers[-1][345] and headers[-1][257:263] != b"ustar\0"
    named_twice = sum(header[156] in b"xXL" for header in headers) > 1
    return not (stray_prefix or named_twice or not member.name or "\0" in member.name)


def check(data):
    content, chunk = mended(data[:-1]), 100 + 5 * sum(data[-1:])
    if not is_plain_tar(content):  # Anything else may be taken for a compressed one.
        return
    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        listing = list_archive(ArchiveFile(FolderTree("/").file(file.name.lstrip("/")), is_zip=False))
    stream = TarFiles((content[at : at + chunk] for at in range(0, len(content), chunk)), "shard.tar")
    streamed, reference = list(stream), by_tarfile(content)
    assert [name for name, _ in streamed] == listing.names
    assert stream.folders == listing.folders
    assert [error.cause for error in listing.damage] == ([stream.damage] if stream.damage else [])
    for (name, file), (offset, size) in zip(streamed, listing.extents.tolist(), strict=True):
        if isinstance(file, bytes):
            assert file == content[offset : offset + size]
            if (other := reference.get(offset)) and is_unambiguous(content, other):
                assert (name, size) == (posixpath.normpath("/" + other.name).lstrip("/"), other.size)


def functions_of(module):
    own = [item for item in vars(module).values() if getattr(item, "__module__", None) == module.__name__]
    methods = [method for item in own if inspect.isclass(item) for method in vars(item).values()]
    return [f for f in own + methods if inspect.isfunction(f) and f.__code__.co_filename == module.__file__]


if __name__ == "__main__":
    import atheris

    for module in (archives, tar_files, tar_members):
        for function in functions_of(module):
            atheris.instrument_func(function)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
