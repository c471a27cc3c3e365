"""zarr-python. Its calls block, so operations in flight are threads, as they are under Dask."""

import itertools
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

import numcodecs
import numpy as np
import zarr
from zarr.buffer import default_buffer_prototype
from zarr.codecs import BloscCodec, GzipCodec, ZstdCodec
from zarr.storage import LocalStore, MemoryStore

from headrace._suites import files
from headrace._suites.storage import layout as settings
from headrace._suites.storage import user_data
from headrace._suites.storage.boxes import Region, chunks_under
from headrace._suites.storage.config import StorageConfig
from headrace._suites.storage.layout import Layout, Order
from headrace._suites.storage.store import Done, Mode, Pending, Store


class Zarr(Store):
    CONFIG: ClassVar[dict[str, Any]] = {}
    """Settings that an array takes when it is opened."""

    def __init__(self, config: StorageConfig, folder: Path | None, mode: Mode) -> None:
        super().__init__(config, folder, mode)
        layout = config.layout
        self._threads = ThreadPoolExecutor(config.in_flight)
        self._memory: dict[str, Any] = {}
        store = LocalStore(folder, read_only=mode == "read") if folder else MemoryStore(self._memory)
        if mode == "clone" and config.data:
            name, metadata = user_data.metadata_for(config.data, config.shape)
            content = json.dumps(metadata).encode()
            if folder:
                (folder / name).write_bytes(content)
            else:
                self._memory[name] = default_buffer_prototype().buffer.from_bytes(content)
        with zarr.config.set(self.CONFIG):
            if mode == "create":
                self._array = zarr.create_array(
                    store,
                    shape=layout.shape,
                    dtype=layout.dtype,
                    chunks=layout.chunks,
                    shards=layout.shards,
                    compressors=_compressor(layout),
                    zarr_format=2 if layout.format == "zarr2" else 3,
                )
            else:
                self._array = zarr.open_array(store, mode="r" if mode == "read" else "r+")

    def read(self, region: Region, order: Order) -> Pending:
        return self._start(lambda: np.asarray(self._array[region], order=order))

    def write(self, region: Region, values: Any) -> Pending:
        if self._array.read_only:  # zarrs would not look.
            raise ValueError("the array was opened read-only")
        return self._start(lambda: self._write(region, values))

    def bytes_in_memory(self) -> int:
        return sum(map(len, self._memory.values()))

    def close(self) -> None:
        self._threads.shutdown()

    def _start(self, operation: Callable[[], Any]) -> Pending:
        return Done(operation()) if self.config.in_flight == 1 else self._threads.submit(operation)

    def _write(self, region: Region, values: Any) -> None:
        self._array[region] = values
        if self.config.sync and self.folder:  # As TensorStore does: each file, and the folder that names it.
            touched = itertools.product(*chunks_under(region, self.config.layout.write_unit))
            paths = [self.folder / self._array.metadata.encode_chunk_key(index) for index in touched]
            files.flush([*paths, *{path.parent for path in paths}])


def _compressor(layout: Layout) -> Any:
    old = layout.format == "zarr2"
    if layout.codec == "zstd":
        return (numcodecs.Zstd if old else ZstdCodec)(level=settings.ZSTD_LEVEL)
    if layout.codec == "gzip":
        return (numcodecs.GZip if old else GzipCodec)(level=settings.GZIP_LEVEL)
    if layout.codec == "blosc":
        shuffle = layout.blosc_shuffle if old else settings.BLOSC_SHUFFLES[layout.blosc_shuffle]
        blosc: Any = numcodecs.Blosc if old else BloscCodec
        return blosc(cname=settings.BLOSC_COMPRESSOR, clevel=settings.BLOSC_LEVEL, shuffle=shuffle)
    return None


STORE = Zarr
