"""A case's axes, once every default is resolved, and what follows from them."""

import json
import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from headrace._suites.storage.boxes import Boxes, Shape, Strategy
from headrace._suites.storage.layout import Codec, Format, Layout, Order

Json = dict[str, Any]
Total = int | Literal["auto"]
Phase = Literal["write", "read"]


@dataclass(frozen=True)
class StorageConfig:
    """The fields are the benchmark's axes."""

    data: Path | None
    shape: Shape
    dtype: str
    box: Shape
    strategy: Strategy
    store: Literal["memory", "disk"]
    folder: Path | None
    cache: Literal["warm", "cold"] | None
    sync: bool | None
    overwrite: bool | None
    tensorstore_spec: Json | None
    context_spec: Json | None
    chunk_shape: Shape | None
    chunk_bytes: int | None
    total_read_bytes: Total
    total_write_bytes: Total
    repeat_reads: int
    repeat_writes: int
    alsologtostderr: bool | None
    library: str
    store_format: Format | None
    stored_chunks: Shape
    shards: Shape | None
    codec: Codec | None
    cache_size: int | None
    buffer_order: Order
    in_flight: int

    @property
    def layout(self) -> Layout:
        return Layout(self.shape, self.dtype, self.stored_chunks, self.shards, self.store_format, self.codec)

    @property
    def boxes(self) -> Boxes:
        return Boxes(self.shape, self.box, self.strategy)

    @property
    def box_bytes(self) -> int:
        return math.prod(self.box) * self.layout.itemsize

    @property
    def phases(self) -> list[Phase]:
        """What is timed, in order."""
        every: tuple[Phase, ...] = ("write", "read")
        return [phase for phase in every if self.repeats(phase) and self.count(phase) != 0]

    @property
    def content_key(self) -> str:
        """Equal for configs whose arrays hold the same values."""
        return _digest([str(self.data), self.shape, self.dtype])

    @property
    def store_key(self) -> str:
        """Equal for configs that can read the same store."""
        return _digest([self.content_key, self.library, repr(self.layout), self.tensorstore_spec])

    def repeats(self, phase: Phase) -> int:
        return self.repeat_reads if phase == "read" else self.repeat_writes

    def count(self, phase: Phase) -> int | None:
        """The boxes in one repeat; None if a repeat runs for a time."""
        total = self.total_read_bytes if phase == "read" else self.total_write_bytes
        if total == "auto":
            return None
        return -(-(total if total >= 0 else -total * self.layout.nbytes) // self.box_bytes)

    def amplification(self, phase: Phase) -> float:
        return self.boxes.amplification(self.stored_chunks if phase == "read" else self.layout.write_unit)


def _digest(parts: list[Any]) -> str:
    text = json.dumps(parts, sort_keys=True).encode()
    return f"{zlib.crc32(text):08x}{zlib.adler32(text):08x}"
