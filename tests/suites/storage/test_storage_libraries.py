"""Every library in every format and codec, with what one writes read back by another."""

from contextlib import closing

import numpy as np
import pytest

from headrace._suites import files
from headrace._suites.storage import user_data
from headrace._suites.storage.content import Seeded, fill
from headrace._suites.storage.libraries import LIBRARIES

SHAPE, WHOLE, BOX = (20, 33), (slice(0, 20), slice(0, 33)), (slice(3, 12), slice(5, 30))
WRITING = {"total_write_bytes": 1, "repeat_writes": 1}


@pytest.fixture(autouse=True)
def _libraries():
    for name in ("tensorstore", "zarrs", "hdf5plugin"):
        pytest.importorskip(name)


@pytest.mark.parametrize(
    ("library", "format"), [(name, f) for name, own in LIBRARIES.items() for f in own.formats]
)
def test_a_store_is_what_was_asked_for(configs, tmp_path, library, format):
    flags = {"shape": "20,33", "dtype": "uint16", "stored_chunks": "8,16", "codec": "raw,zstd,blosc,gzip"}
    for config in configs(library=library, store_format=format, sync="false", **flags, **WRITING):
        (folder := tmp_path / config.codec).mkdir()
        expected = Seeded(SHAPE, "uint16")(WHOLE)
        with closing(LIBRARIES[library].load()(config, folder, "create")) as store:
            fill(store, config.layout, Seeded(SHAPE, "uint16"), lambda: None)
            expected[BOX] = expected[BOX] + 1000
            store.write(BOX, np.asfortranarray(expected[BOX])).result()
            found = store.read(BOX, "F").result()
        assert found.flags.f_contiguous
        assert np.array_equal(found, expected[BOX])
        path = folder / "array.h5" if format == "hdf5" else folder
        assert user_data.layout_at(path) == config.layout
        user_data.copy_part(path, SHAPE, tmp_path / "copy.npy", lambda: None)
        assert np.array_equal(np.load(tmp_path / "copy.npy"), expected)
        with (
            closing(LIBRARIES[library].load()(config, folder, "read")) as store,
            pytest.raises((ValueError, OSError, RuntimeError)),
        ):
            store.write(BOX, found + 1).result()


@pytest.mark.parametrize("format", ["zarr2", "zarr3"])
def test_a_synced_zarr_write_flushes_the_files_that_it_made(configs, tmp_path, monkeypatch, format):
    [config] = configs(library="zarr", store_format=format, shape="20,33", stored_chunks="8,16", **WRITING)
    monkeypatch.setattr(files, "flush", (flushed := set()).update)
    with closing(LIBRARIES["zarr"].load()(config, tmp_path, "create")) as store:
        metadata = set(files.files_in(tmp_path))
        store.write(BOX, np.ones((9, 25), np.uint8)).result()
    assert {path for path in flushed if not path.is_dir()} == set(files.files_in(tmp_path)) - metadata
