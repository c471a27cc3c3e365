"""The samples of a tar: a WebDataset shard, or a packed folder. Their members are read later."""

import os
from collections.abc import Callable
from pathlib import Path

from headrace._loading import _native
from headrace._loading.errors import SampleError
from headrace._loading.paths.names import Medium, is_archive
from headrace._loading.samples.builder import CatalogBuilder
from headrace._loading.samples.compression import compression_of
from headrace._loading.samples.fields import ENCODED
from headrace._loading.samples.old_catalog import Container
from headrace._loading.samples.tar_contents import LABEL_LOST, SPARSE, read_contents
from headrace._loading.samples.tar_headers import BLOCK, is_plain_tar
from headrace._loading.samples.tar_samples import Samples, label_of


def is_tar(path: Path, medium: Medium) -> bool:
    """Raises ValueError for another kind of archive."""
    if medium.matches(path.name):
        return False
    with path.open("rb") as file:
        head = file.read(BLOCK)
    return bool(compression_of(head, path)) or is_plain_tar(head) or is_archive(path.name)


def add_tar(path: Path, builder: CatalogBuilder, report: Callable[[SampleError], None]) -> None:
    with path.open("rb") as file:
        modified_ns = _native.file_stamp(file.fileno())
        head = file.peek(BLOCK)
        compression = compression_of(head, path)
        contents = read_contents(file, compression)
    if contents.damage:
        report(SampleError(str(path), None, contents.damage))
    for name in filter(builder.medium.matches, contents.sparse):
        report(SampleError(str(path), name, SPARSE))

    samples = Samples(contents.files, builder.extensions, builder.medium, builder.needs_images)
    builder.begin_archive(Container(os.fsencode(path), modified_ns, not samples.is_webdataset, compression))
    if not samples.has_labels:
        builder.add_archive_folders(contents.folders)

    for name, extent, labels, members in samples:
        # A lone image may be a shard's first record, so there too its label may have been cut off.
        if contents.damage and not labels and (samples.has_labels or len(samples) == 1):
            report(SampleError(str(path), name, LABEL_LOST))
            continue
        try:
            label = label_of([(contents.small.get(place, b""), place.size) for place in labels])
        except ValueError as error:
            report(SampleError(str(path), name, str(error)))
            continue
        builder.add_member(name, {ENCODED: extent, **members}, label if samples.has_labels else None)
