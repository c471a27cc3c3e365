"""The sizes of images from their headers, for an order that must know them before any is decoded."""

import io
import os
from collections.abc import Callable
from contextlib import closing
from functools import cache

import numpy as np

from headrace._loading import _native
from headrace._loading.errors import is_shortage
from headrace._loading.fetch.fetched import Fetcher
from headrace._loading.fetch.locations import Location
from headrace._loading.order import Numbers, Share
from headrace._loading.pixels.heif import is_heif, open_heif
from headrace._loading.pixels.pillow import orientation_of
from headrace._loading.samples.listings.ahead import map_ahead

_FILES_AT_ONCE = 512
_THREADS = 8  # They hide the latency of the storage.
_HEAD_BYTES = 1 << 15
_TAR_NUMBERS = 3
_SWAPS_SIDES = (5, 6, 7, 8)


def find_buckets(data: Fetcher, bucket_of: Callable[[int, int], int], upright: bool, share: Share) -> Numbers:
    """`bucket_of` takes a height and a width. A bad sample goes into the first bucket."""
    buckets, bucket_of = [], cache(bucket_of)
    with closing(data.images_alone().read(share, _FILES_AT_ONCE)) as batches:
        for fetched in batches:
            files = fetched.files
            parts = [files[first::_THREADS] for first in range(_THREADS)]
            sizes = list(map_ahead(lambda part: [size_of(file, upright) for file in part], parts, _THREADS))
            for slot in range(len(files)):
                size = sizes[slot % _THREADS][slot // _THREADS]
                buckets.append(bucket_of(*size) if size else 0)
    return np.array(buckets, np.intp)


def size_of(location: Location, upright: bool) -> tuple[int, int] | None:
    """Its height and width, or None if it is no image. That is reported when its batch is due."""
    # A PNG may state its orientation after its pixels.
    if not upright and not isinstance(location, bytes) and (size := _size(_head(*location), upright)):
        return size
    [content], _ = _native.read_files([location])
    return _size(content, upright)


def _head(path: bytes, member: tuple[int, ...] | None) -> bytes:
    """The start of a file or of a tar's member, which as a rule has the size. Empty if it cannot be had."""
    if member is None:
        try:
            with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
                return file.read(_HEAD_BYTES) or b""
        except OSError:
            return b""  # Reading it whole tells a bad file from a failure of the machine.
    if len(member) > _TAR_NUMBERS:
        return b""
    offset, size, stamp = member
    return _native.read_files([(path, (offset, min(size, _HEAD_BYTES), stamp))])[0][0]


def _size(file: bytes, upright: bool) -> tuple[int, int] | None:
    from PIL import Image

    try:
        with open_heif(file) if is_heif(file) else Image.open(io.BytesIO(file)) as image:
            width, height = image.size
            return (width, height) if upright and orientation_of(image) in _SWAPS_SIDES else (height, width)
    except Exception as error:  # Pillow's plug-ins raise many types for damaged files.
        if is_shortage(error):
            raise
        return None
