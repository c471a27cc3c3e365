"""The fuzz target for the tar walkers that are written in Python. Run as a program, it needs atheris.

An input is a tar, and then a byte that says in what chunks it is streamed.
"""

import inspect
import io
import sys
import tarfile
import tempfile
from contextlib import suppress
from itertools import pairwise

from headrace._loading.fetch import tar_stream
from headrace._loading.fetch.tar_stream import TarStream
from headrace._loading.paths.names import IMAGES
from headrace._loading.samples import tar_contents, tar_headers, tar_samples
from headrace._loading.samples.tar_contents import read_contents
from headrace._loading.samples.tar_headers import BadHeaderError, Kind, is_plain_tar, members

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
    return not (stray_prefix or named_twice or not member.name)


def check(data):
    content, chunk = mended(data[:-1]), 100 + 5 * sum(data[-1:])
    found = []
    with suppress(BadHeaderError):
        found.extend(members(io.BytesIO(content)))
    for before, after in pairwise(found):
        assert before.offset + before.size + BLOCK <= after.offset, "members overlap"

    reference = by_tarfile(content)
    for member in found:
        other = reference.get(member.offset)
        if other and member.kind is Kind.FILE and is_unambiguous(content, other):
            assert (member.name.rstrip("/"), member.size) == (other.name.rstrip("/"), other.size)

    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        listed = read_contents(file, None)
    assert all(extent.offset + extent.size <= len(content) for _, extent in listed.files)

    def streamed(size):
        chunks = (content[at : at + size] for at in range(0, len(content), size))
        return list(TarStream(chunks, "shard.tar", ("image", "label", "txt"), IMAGES))

    if is_plain_tar(content):  # Anything else may be taken for a compressed one.
        arrivals = streamed(len(content))
        assert streamed(chunk) == arrivals, "the chunks change the samples"
        assert any(arrival.name is None for arrival in arrivals) == bool(listed.damage)
        files = {(name, content[extent.offset :][: extent.size]) for name, extent in listed.files}
        assert {(a.name, a.file) for a in arrivals if isinstance(a.file, bytes)} <= files


def functions_of(module):
    own = [item for item in vars(module).values() if getattr(item, "__module__", None) == module.__name__]
    methods = [method for item in own if inspect.isclass(item) for method in vars(item).values()]
    return [f for f in own + methods if inspect.isfunction(f) and f.__code__.co_filename == module.__file__]


if __name__ == "__main__":
    import atheris

    for module in (tar_contents, tar_headers, tar_samples, tar_stream):
        for function in functions_of(module):
            atheris.instrument_func(function)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
