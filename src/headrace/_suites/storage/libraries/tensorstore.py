"""TensorStore, whose operations are futures. A write's future ends when it is committed."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorstore as ts

from headrace._suites.storage import layout as settings
from headrace._suites.storage import user_data
from headrace._suites.storage.boxes import Region
from headrace._suites.storage.config import Json, StorageConfig
from headrace._suites.storage.layout import Format, Layout, Order
from headrace._suites.storage.spec import defused
from headrace._suites.storage.store import Mode, Pending, Store

_DRIVERS: dict[Format | None, str] = {"n5": "n5", "zarr2": "zarr"}
_FIGURES = ("value", "count", "mean", "max_value")


class TensorStore(Store):
    merges_writes = True

    def __init__(self, config: StorageConfig, folder: Path | None, mode: Mode) -> None:
        super().__init__(config, folder, mode)
        flagged: Json = {"file_io_sync": bool(config.sync)}
        if config.cache_size is not None:
            flagged["cache_pool"] = {"total_bytes_limit": config.cache_size}
        spec = (
            defused(config.tensorstore_spec, *flagged)
            if config.tensorstore_spec
            else _spec(config, folder, mode)
        )
        creates = mode in ("create", "clone")
        array = ts.open(
            spec,
            open=not creates,
            create=creates,
            read=True,
            write=mode != "read",
            context=ts.Context((config.context_spec or {}) | flagged),
        ).result()
        self._array = array.translate_to[0] if any(array.origin) else array
        slowest_first = [axis for axis in array.chunk_layout.inner_order or () if array.shape[axis] > 1]
        self.stored_order = "C" if slowest_first == sorted(slowest_first) else "F"

    def read(self, region: Region, order: Order) -> Pending:
        future: Pending = self._array[region].read(order=order)
        return future

    def write(self, region: Region, values: Any) -> Pending:
        future: Pending = self._array[region].write(values).commit
        return future

    def bytes_in_memory(self) -> int:
        kvstore = self._array.kvstore
        return sum(len(kvstore.read(key).result().value) for key in kvstore.list().result()) if kvstore else 0

    def is_stored(self, region: Region) -> bool | None:
        try:
            found = self._array[region].storage_statistics(query_not_stored=True, query_fully_stored=True)
            statistics = found.result()
        except ValueError:  # Not every driver can tell.
            return True
        return True if statistics.fully_stored else False if statistics.not_stored else None

    def counters(self) -> dict[str, float]:
        """A histogram gives its count and its sum. Gauges are no running totals, and are left out."""
        totals: dict[str, float] = {}
        for metric in ts.experimental_collect_matching_metrics(""):
            for cell in metric["values"]:
                labels = [text for key, text in cell.items() if isinstance(text, str) and key not in _FIGURES]
                name = ".".join([metric["name"], *labels])
                if "count" in cell:
                    totals |= {f"{name}.count": cell["count"], f"{name}.sum": cell["count"] * cell["mean"]}
                elif "max_value" not in cell and isinstance(cell.get("value"), int | float):
                    totals[name] = cell["value"]
        return totals


def _spec(config: StorageConfig, folder: Path | None, mode: Mode) -> Json:
    kvstore = {"driver": "file", "path": f"{folder}/"} if folder else {"driver": "memory"}
    spec: Json = {"driver": _DRIVERS.get(config.store_format, "zarr3"), "kvstore": kvstore}
    if mode == "clone" and config.data:
        return spec | {"metadata": user_data.metadata_for(config.data, config.shape)[1]}
    return spec | {"metadata": _metadata(config.layout)} if mode == "create" else spec


def _metadata(layout: Layout) -> Json:
    options = _codec_options(layout)
    metadata: Json
    if layout.format == "n5":
        metadata = {"dimensions": layout.shape, "blockSize": layout.chunks, "dataType": layout.dtype}
        metadata["compression"] = {"type": layout.codec, **options}
        return metadata
    if layout.format == "zarr2":
        metadata = {"shape": layout.shape, "chunks": layout.chunks, "dtype": np.dtype(layout.dtype).str}
        metadata["compressor"] = {"id": layout.codec, **options} if options else None
        return metadata
    if layout.codec == "blosc":
        options |= {"shuffle": settings.BLOSC_SHUFFLES[layout.blosc_shuffle], "typesize": layout.itemsize}
    codecs: list[Json] = [{"name": "bytes", "configuration": {"endian": "little"}}]
    codecs += [{"name": layout.codec, "configuration": options}] if options else []
    if layout.shards:
        codecs = [
            {"name": "sharding_indexed", "configuration": {"chunk_shape": layout.chunks, "codecs": codecs}}
        ]
    grid = {"name": "regular", "configuration": {"chunk_shape": layout.write_unit}}
    return {"shape": layout.shape, "data_type": layout.dtype, "chunk_grid": grid, "codecs": codecs}


def _codec_options(layout: Layout) -> Json:
    if layout.codec == "blosc":
        return {
            "cname": settings.BLOSC_COMPRESSOR,
            "clevel": settings.BLOSC_LEVEL,
            "shuffle": layout.blosc_shuffle,
        }
    levels = {"zstd": settings.ZSTD_LEVEL, "gzip": settings.GZIP_LEVEL}
    return {"level": levels[layout.codec]} if layout.codec in levels else {}


STORE = TensorStore
