"""`--data`: the user's own array, which is only ever opened to read, and the part of it that is copied."""

import functools
import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from headrace._suites.storage.boxes import Region, Shape, clipped, rounded_up, slabs
from headrace._suites.storage.config import Json, StorageConfig
from headrace._suites.storage.layout import ITEM_SIZES, METADATA, Codec, Format, Layout
from headrace._suites.storage.libraries import need
from headrace._suites.storage.spec import in_plain_words, layout_of

_PART_BYTES = 128 << 20
_SLAB_BYTES = 32 << 20
_MOST_NAMED = 5
_CODECS: dict[str, Codec] = {"blosc": "blosc", "zstd": "zstd", "gzip": "gzip", "zlib": "gzip"}
_HDF5_FILTERS: dict[int, Codec] = {1: "gzip", 32001: "blosc", 32015: "zstd"}
_HDF5_NOT_CODECS = {2, 3}  # Shuffle and a checksum.

Reader = Callable[[Region], Any]


@functools.cache
def layout_at(path: Path) -> Layout:
    """How it is stored now.

    Unchunked HDF5 is read by the element, so it counts as having chunks of one. A virtual dataset, which is
    stored in other files' layouts, has no codec.
    """
    with _opened(path) as (layout, _):
        return layout


def is_present_layout(config: StorageConfig) -> bool:
    """Whether a case stands for the user's array as it is stored now."""
    return config.data is not None and replace(layout_at(config.data), shape=config.shape) == config.layout


def metadata_for(path: Path, shape: Shape) -> tuple[str, Json]:
    """The name and content of a Zarr or N5 array's own metadata file, with another shape."""
    folder, driver = _array_in(path)
    [(name, key)] = [(name, key) for name, (own, key) in METADATA.items() if own == driver]
    return name, json.loads((folder / name).read_bytes()) | {key: list(shape)}


def settings_of(path: Path) -> str:
    """A text that changes with any setting of how it is stored."""
    if not _file_of(path):
        return json.dumps(metadata_for(path, layout_at(path).shape), sort_keys=True)
    with hdf5_dataset(path) as dataset:
        properties = dataset.id.get_create_plist()
        filters = [properties.get_filter(n) for n in range(properties.get_nfilters())]
        return repr((dataset.shape, dataset.dtype, dataset.chunks, filters))


def part_for(layout: Layout, box: Shape) -> Shape:
    """A part of about 128 MiB, in whole chunks, that leaves the box room to move in every dimension."""
    unit = layout.chunks
    part = clipped(rounded_up(box, unit), layout.shape)
    while True:
        growing = [axis for axis, size in enumerate(layout.shape) if part[axis] < size]
        # A part no longer than the box would make every read aligned, which the real ones are not.
        cramped = [axis for axis in growing if part[axis] < 2 * box[axis]]
        if not growing or not (cramped or 2 * math.prod(part) * layout.itemsize <= _PART_BYTES):
            return part
        axis = min(cramped or growing, key=lambda axis: (part[axis] / max(box[axis], unit[axis]), -axis))
        part = clipped((*part[:axis], 2 * part[axis], *part[axis + 1 :]), layout.shape)


def copy_part(path: Path, part: Shape, target: Path, progress: Callable[[], None]) -> float:
    """Save the middle of the array as a .npy file, and return the share of it that is zero."""
    import numpy as np

    with _opened(path) as (layout, read):
        unit = layout.chunks
        corner = [(size - side) // 2 // u * u for size, side, u in zip(layout.shape, part, unit, strict=True)]
        copy = np.lib.format.open_memmap(target, "w+", layout.dtype, part)
        zeros = 0
        for region in slabs(part, unit, _SLAB_BYTES // layout.itemsize):
            values = read(
                tuple(slice(s.start + at, s.stop + at) for s, at in zip(region, corner, strict=True))
            )
            copy[region] = values
            zeros += values.size - int(np.count_nonzero(values))
            progress()
        copy.flush()
    return zeros / math.prod(part)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Layout, Reader]]:
    if _file_of(path):
        with hdf5_dataset(path) as dataset:
            yield _hdf5_layout(dataset), dataset.__getitem__
    elif path.is_dir():
        yield _zarr_or_n5(path)
    else:
        raise ValueError(f"--data {path}: no such file or folder")


def _file_of(path: Path) -> Path | None:
    """The file itself, or the one that it leads into, as file.h5/group/dataset does."""
    return next((place for place in (path, *path.parents) if place.is_file()), None)


def _array_in(path: Path) -> tuple[Path, str]:
    """The folder of the one Zarr or N5 array that is there, and its driver."""
    found = dict(_arrays_in(path, depth=3))
    folder = Path(_only(path, sorted(map(str, found))))
    return folder, found[folder]


def _zarr_or_n5(path: Path) -> tuple[Layout, Reader]:
    need("tensorstore", "--data")
    import tensorstore as ts

    folder, driver = _array_in(path)
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": f"{folder}/"}}
    with in_plain_words(f"--data {path}"):
        array = ts.open(spec, open=True, read=True).result()
    layout = layout_of(array, f"--data {path}")
    formats: dict[str, Format] = {
        "n5": "n5",
        "zarr": "zarr2",
        "zarr3": "zarr3-sharded" if layout.shards else "zarr3",
    }
    encoding = json.dumps(array.codec.to_json() if array.codec else None)
    plain: Codec = "as-is" if any(name in encoding for name in ("bz", '"xz"')) else "raw"
    codec = next((ours for name, ours in _CODECS.items() if f'"{name}"' in encoding), plain)

    def read(region: Region) -> Any:
        with in_plain_words(f"--data {path}"):
            return array[region].read().result()

    return replace(layout, format=formats[driver], codec=codec), read


def _arrays_in(folder: Path, depth: int) -> Iterator[tuple[Path, str]]:
    """Each array's folder and driver: the folder's own, or else those of the group that it is."""
    is_group = (folder / ".zgroup").exists()
    for name, (driver, key) in METADATA.items():
        with suppress(OSError, ValueError, TypeError):
            if key in json.loads((folder / name).read_text()):
                yield folder, driver
                return
            is_group = True
    if depth and (is_group or folder.suffix == ".n5"):
        for child in folder.iterdir():
            yield from _arrays_in(child, depth - 1) if child.is_dir() else ()


@contextmanager
def hdf5_dataset(path: Path) -> Iterator[Any]:
    """Opened to read."""
    need("h5py", "--data")
    import h5py

    with suppress(ImportError):
        import hdf5plugin  # noqa: F401 (it registers the filters)
    file = _file_of(path) or path
    if not h5py.is_hdf5(file):
        raise ValueError(f"--data {file}: not an HDF5 file; for Zarr or N5, name the array's folder")
    try:
        with h5py.File(file, "r") as opened:
            dataset = opened.get(str(path.relative_to(file)))
            if not isinstance(dataset, h5py.Dataset):
                group, names = dataset or opened, list[str]()
                group.visit(names.append)
                arrays = [f"{file}{group[n].name}" for n in names if isinstance(group[n], h5py.Dataset)]
                if dataset is None:
                    raise ValueError(f"--data {path}: no such dataset; there are {_listed(arrays) or 'none'}")
                dataset = opened[_only(path, arrays).removeprefix(str(file))]
            if dataset.dtype.name not in ITEM_SIZES or not dataset.shape or not dataset.size:
                raise ValueError(f"--data {path}: the race needs an array of numbers, not {dataset}")
            yield dataset
    except OSError as error:
        raise ValueError(f"--data {path}: {error}") from None


def _hdf5_layout(dataset: Any) -> Layout:
    properties = dataset.id.get_create_plist()
    filters = {properties.get_filter(n)[0] for n in range(properties.get_nfilters())} - _HDF5_NOT_CODECS
    codec: Codec | None = "as-is"
    if dataset.is_virtual:
        codec = None
    elif dataset.chunks and len(filters) <= 1:
        codec = _HDF5_FILTERS.get(filters.pop(), "as-is") if filters else "raw"
    return Layout(
        dataset.shape, dataset.dtype.name, dataset.chunks or (1,) * dataset.ndim, None, "hdf5", codec
    )


def _only(path: Path, arrays: list[str]) -> str:
    if not arrays:
        raise ValueError(f"--data {path}: no Zarr, N5 or HDF5 array is there")
    if arrays[1:]:
        raise ValueError(f"--data {path}: it holds {len(arrays)} arrays; name one: {_listed(arrays)}")
    return arrays[0]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + ", …" * (len(names) > _MOST_NAMED)
