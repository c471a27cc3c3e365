"""Reading a few of a listing's files whole, such as labels or a table, while a source is scanned."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from headrace._loading import _native
from headrace._loading.errors import ARCHIVE_CHANGED, Content, Failure, cause_of
from headrace._loading.paths.names import path_bytes
from headrace._loading.remote import Address, Remote
from headrace._loading.remote.failures import RemoteNotFoundError
from headrace._loading.samples.compression import damage_errors, decompressed
from headrace._loading.samples.files import Archive, Bucket, Folder
from headrace._loading.samples.listings.ahead import map_ahead
from headrace._loading.samples.listings.listing import Listing
from headrace._loading.samples.listings.zips import read_member

MAX_BYTES = 1 << 30  # As for the native workers.
TOO_LARGE = Failure("larger than the limit of 1 GiB")

_REQUESTS_AT_ONCE = 32


def read_entries(listing: Listing, places: Sequence[int], remote: Remote) -> list[Content]:
    """The files at those places in the listing's names, in the order asked for."""
    contents = [_at_hand(listing, place) for place in places]
    unread = [place for place, content in zip(places, contents, strict=True) if content is None]
    read = iter(_read(listing, unread, remote) if unread else [])
    return [next(read) if content is None else content for content in contents]


def _at_hand(listing: Listing, place: int) -> Content | None:
    if place in listing.unreadable:
        return Failure(listing.unreadable[place])
    if listing.heads and (head := listing.heads[place]) is not None:
        return head
    return TOO_LARGE if listing.extents.shape[1] and listing.extents[place, 1] > MAX_BYTES else None


def _read(listing: Listing, places: list[int], remote: Remote) -> list[Content]:
    extents: list[list[int]] = listing.extents[places].tolist()
    names = [listing.names[place] for place in places]
    match container := listing.container:
        case Folder(path):
            return _read_local([(path_bytes(path + name), None) for name in names])
        case Bucket(known):
            addresses = [known[extent[0]] for extent in extents] if known else list(map(Address.of, names))
        case Archive(compression=str(compression)):
            return _read_forwards(container, compression, extents, remote)
        case Archive(place=str(path), stamp=stamp):
            return _read_local([(path_bytes(path), (*each[:2], stamp, *each[2:])) for each in extents])
        case Archive(place=Address() as address, is_zip=is_zip):
            read = remote.file(address).read
            if is_zip:
                return list(map_ahead(partial(read_member, read), extents, _REQUESTS_AT_ONCE))
            return list(map_ahead(lambda each: read(each[0], sum(each)), extents, _REQUESTS_AT_ONCE))
    return list(map_ahead(partial(_download, remote), addresses, _REQUESTS_AT_ONCE))


def _read_local(locations: list[tuple[bytes, tuple[int, ...] | None]]) -> list[Content]:
    contents, causes = _native.read_files(locations)
    return [Failure(causes[slot]) if slot in causes else content for slot, content in enumerate(contents)]


def _download(remote: Remote, address: Address) -> Content:
    file = remote.file(address)
    try:
        return file.read(0, file.size) if file.size <= MAX_BYTES else TOO_LARGE
    except RemoteNotFoundError:
        return Failure("no such file")


def _read_forwards(
    archive: Archive, compression: str, extents: list[list[int]], remote: Remote
) -> list[Content]:
    """One pass over a compressed tar, as far as the last member that is wanted."""
    place, read, failure = archive.place, dict[int, bytes](), Failure("the tar is cut off")
    try:
        with Path(place).open("rb") if isinstance(place, str) else remote.file(place).open() as file:
            if isinstance(place, str) and _native.file_stamp(file.fileno()) != archive.stamp:
                raise OSError(ARCHIVE_CHANGED)
            unpacked = decompressed(file, compression)
            for offset, size in sorted({(offset, size) for offset, size in extents}):
                unpacked.seek(offset)
                if len(content := unpacked.read(size)) == size:
                    read[offset] = content
    except damage_errors(compression) as error:
        failure = Failure(cause_of(error))
    return [read.get(offset, failure) for offset, _ in extents]
