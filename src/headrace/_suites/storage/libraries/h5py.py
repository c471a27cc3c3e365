"""h5py. A lock lets one call into HDF5 at a time, so one operation is in flight."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from headrace._suites import files
from headrace._suites.storage import layout as settings
from headrace._suites.storage import user_data
from headrace._suites.storage.boxes import Region, Shape
from headrace._suites.storage.config import StorageConfig
from headrace._suites.storage.layout import Layout, Order
from headrace._suites.storage.store import Done, Mode, Pending, Store

_NAME = "array"
_SLOTS_PER_CHUNK, _MOST_SLOTS = 100, 1_000_000  # HDF5 advises that many, to keep collisions rare.


class H5py(Store):
    def __init__(self, config: StorageConfig, folder: Path | None, mode: Mode) -> None:
        super().__init__(config, folder, mode)
        layout, filters = config.layout, _filters(config.layout)
        options: dict[str, Any] = {} if folder else {"driver": "core", "backing_store": False}
        if config.cache_size is not None:
            held = config.cache_size // (math.prod(layout.chunks) * layout.itemsize)
            options |= {
                "rdcc_nbytes": config.cache_size,
                "rdcc_nslots": min(held * _SLOTS_PER_CHUNK, _MOST_SLOTS) + 521,
            }
        self._path = (folder or Path(f"in-memory-{id(self)}")) / "array.h5"
        self._file = h5py.File(self._path, {"read": "r", "write": "r+"}.get(mode, "x"), **options)
        if mode == "create":
            self._array = self._file.create_dataset(
                _NAME,
                layout.shape,
                layout.dtype,
                chunks=layout.chunks,
                maxshape=_limits(layout.shape, layout.chunks),
                **filters,
            )
        elif mode == "clone" and config.data:
            self._array = _clone(config.data, self._file, layout.shape)
        else:
            self._array = self._file[_NAME]

    def read(self, region: Region, order: Order) -> Pending:
        return Done(np.asarray(self._array[region], order=order))

    def write(self, region: Region, values: Any) -> Pending:
        self._array[region] = values
        if self.config.sync and self.folder:
            self.flush()
            files.flush([self._path])
        return Done()

    def bytes_in_memory(self) -> int:
        self.flush()
        return int(self._array.id.get_storage_size())

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def _clone(path: Path, file: Any, shape: Shape) -> Any:
    """An empty dataset with the type, chunks and filters of the user's."""
    with user_data.hdf5_dataset(path) as theirs:
        if not theirs.chunks:  # Its properties may name external files, which must not be written.
            return file.create_dataset(_NAME, shape, theirs.dtype)
        limits = _limits(shape, theirs.chunks) or shape
        space = h5py.h5s.create_simple(shape, tuple(limit or h5py.h5s.UNLIMITED for limit in limits))
        properties = theirs.id.get_create_plist()
        h5py.h5d.create(file.id, _NAME.encode(), theirs.id.get_type().copy(), space, dcpl=properties).close()
    return file[_NAME]


def _limits(shape: Shape, chunks: Shape) -> tuple[int | None, ...] | None:
    """HDF5 lets a chunk be longer than the array only where the array may grow."""
    limits = tuple(None if chunk > size else size for size, chunk in zip(shape, chunks, strict=True))
    return None if limits == shape else limits


def _filters(layout: Layout) -> dict[str, Any]:
    if layout.codec == "as-is":
        with suppress(ImportError):
            import hdf5plugin  # It registers the filters.
        return {}
    if layout.codec == "raw":
        return {}
    if layout.codec == "gzip":
        return {"compression": "gzip", "compression_opts": settings.GZIP_LEVEL}
    import hdf5plugin  # Importing it registers the filters, which reading needs too.

    if layout.codec == "zstd":
        return dict(hdf5plugin.Zstd(settings.ZSTD_LEVEL))
    return dict(hdf5plugin.Blosc(settings.BLOSC_COMPRESSOR, settings.BLOSC_LEVEL, layout.blosc_shuffle))


STORE = H5py
