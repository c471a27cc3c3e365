"""h5py. A lock lets one call into HDF5 at a time, so one operation is in flight."""

import math
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from headrace._suites.storage import files
from headrace._suites.storage import layout as settings
from headrace._suites.storage.boxes import Region
from headrace._suites.storage.job import Job
from headrace._suites.storage.layout import Layout, Order
from headrace._suites.storage.store import Done, Mode, Pending, Store

_NAME = "array"
_SLOTS_PER_CHUNK, _MOST_SLOTS = 100, 1_000_000  # HDF5 advises that many, to keep collisions rare.


class H5py(Store):
    def __init__(self, job: Job, folder: Path | None, mode: Mode) -> None:
        super().__init__(job, folder, mode)
        layout, filters = job.layout, _filters(job.layout)
        options: dict[str, Any] = {} if folder else {"driver": "core", "backing_store": False}
        if job.cache_size is not None:
            held = job.cache_size // (math.prod(layout.chunks) * layout.itemsize)
            options |= {
                "rdcc_nbytes": job.cache_size,
                "rdcc_nslots": min(held * _SLOTS_PER_CHUNK, _MOST_SLOTS) + 521,
            }
        self._path = (folder or Path(f"in-memory-{id(self)}")) / "array.h5"
        self._file = h5py.File(self._path, {"create": "x", "read": "r", "write": "r+"}[mode], **options)
        if mode == "create":
            self._array = self._file.create_dataset(
                _NAME, layout.shape, layout.dtype, chunks=layout.chunks, **filters
            )
        else:
            self._array = self._file[_NAME]

    def read(self, region: Region, order: Order) -> Pending:
        return Done(np.asarray(self._array[region], order=order))

    def write(self, region: Region, values: Any) -> Pending:
        self._array[region] = values
        if self.job.sync and self.folder:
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


def _filters(layout: Layout) -> dict[str, Any]:
    if layout.codec == "raw":
        return {}
    if layout.codec == "gzip":
        return {"compression": "gzip", "compression_opts": settings.GZIP_LEVEL}
    import hdf5plugin  # Importing it registers the filters, which reading needs too.

    if layout.codec == "zstd":
        return dict(hdf5plugin.Zstd(settings.ZSTD_LEVEL))
    return dict(hdf5plugin.Blosc(settings.BLOSC_COMPRESSOR, settings.BLOSC_LEVEL, layout.blosc_shuffle))


STORE = H5py
