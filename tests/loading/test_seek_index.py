"""When the loader remembers an index, and when it must not use one."""

import os

import numpy as np
import pytest

from headrace import Loader
from headrace import transforms as T


def two_epochs(photos, **options):
    loader = Loader(photos, T.CenterCrop(40), **options)
    list(loader)
    assert loader.stats().indexed == 0
    list(loader)
    return loader.stats()


def test_later_epochs_use_the_index_and_the_figures_add_up(photos):
    stats = two_epochs(photos)
    assert (stats.samples, stats.indexed, stats.fallbacks, stats.skipped) == (48, 23, 0, 0)
    assert stats.bytes_read == 2 * sum(path.stat().st_size for path in photos.glob("*/*"))
    assert min(stats.read_seconds, stats.decode_seconds, stats.transform_seconds) > 0


def test_the_index_stays_under_its_cap(photos):
    cap = two_epochs(photos).index_bytes // 2
    capped = two_epochs(photos, index_memory=cap)
    assert 0 < capped.indexed < 23
    assert cap // 2 < capped.index_bytes <= cap
    assert two_epochs(photos, index_memory=0).indexed == 0
    assert two_epochs(photos, index_memory="1GB").indexed > capped.indexed
    assert two_epochs(photos, index_memory=1e19).indexed > capped.indexed


@pytest.mark.parametrize("sampling", ["4:4:4", "4:2:0"])
def test_a_file_rewritten_with_the_same_size_and_time_gets_a_new_index(folder, jpeg, pillow, sampling):
    old, new = (file.ljust(50_000, b"\0") for file in (jpeg(200, 100), jpeg(200, 100, sampling, seed=1)))
    path = folder({"a.jpg": old}) / "a.jpg"
    loader, status = Loader(path), path.stat()
    list(loader)
    path.write_bytes(new)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    for indexed in (0, 1):
        np.testing.assert_array_equal(next(iter(loader))[0][0], pillow(new))
        assert loader.stats().indexed == indexed
