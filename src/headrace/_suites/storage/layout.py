"""How an array is stored: the formats, codecs and types that the race knows."""

import math
from dataclasses import dataclass
from typing import Literal

from headrace._suites.storage.boxes import Shape, clipped, rounded_up

Format = Literal["n5", "zarr2", "zarr3", "zarr3-sharded", "hdf5"]
Codec = Literal["raw", "zstd", "blosc", "gzip", "as-is"]
"""`as-is` is that of the user's array, where it is none of the others or the array has no chunks."""
Order = Literal["C", "F"]

ITEM_SIZES = {
    **{f"{kind}{8 * size}": size for kind in ("uint", "int") for size in (1, 2, 4, 8)},
    "float16": 2,
    "float32": 4,
    "float64": 8,
    "complex64": 8,
    "complex128": 16,
    "bool": 1,
    "bfloat16": 2,
}

METADATA = {
    "zarr.json": ("zarr3", "shape"),
    ".zarray": ("zarr", "shape"),
    "attributes.json": ("n5", "dimensions"),
}
"""For each file that describes an array or a group: TensorStore's driver, and a key that only arrays have."""

# Every library gets the same settings.
ZSTD_LEVEL = 3
GZIP_LEVEL = 4
BLOSC_COMPRESSOR, BLOSC_LEVEL = "lz4", 5
BLOSC_SHUFFLES: tuple[Literal["noshuffle", "shuffle", "bitshuffle"], ...] = (
    "noshuffle",
    "shuffle",
    "bitshuffle",
)

_SHARD_BYTES = 32 << 20


@dataclass(frozen=True)
class Layout:
    """An array's geometry and encoding. The format and codec are None where a spec decides them."""

    shape: Shape
    dtype: str
    chunks: Shape
    shards: Shape | None = None
    format: Format | None = None
    codec: Codec | None = None

    @property
    def itemsize(self) -> int:
        return ITEM_SIZES[self.dtype]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.itemsize

    @property
    def write_unit(self) -> Shape:
        """What is rewritten whole when any of it changes."""
        return self.shards or self.chunks

    @property
    def padded_bytes(self) -> int:
        """Uncompressed, with the chunks at the edges stored whole."""
        return math.prod(rounded_up(self.shape, self.chunks)) * self.itemsize

    @property
    def blosc_shuffle(self) -> int:
        """Blosc's number for it. Shuffling bytes does nothing to a type that has only one."""
        return BLOSC_SHUFFLES.index("bitshuffle" if self.itemsize == 1 else "shuffle")


def default_shards(shape: Shape, chunks: Shape, itemsize: int) -> Shape:
    """Whole chunks, doubled along each dimension in turn up to 32 MiB."""
    shards, limit = chunks, rounded_up(shape, chunks)
    for axis in list(reversed(range(len(shape)))) * _SHARD_BYTES.bit_length():
        larger = clipped((*shards[:axis], 2 * shards[axis], *shards[axis + 1 :]), limit)
        if math.prod(larger) * itemsize <= _SHARD_BYTES:
            shards = larger
    return shards


def format_lacks(format: Format, dtype: str) -> bool:
    return dtype == "bfloat16" or (format == "n5" and dtype.startswith(("bool", "complex", "float16")))
