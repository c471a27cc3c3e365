"""Where a loader's time went."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LoaderStats:
    """Totals since the loader was made. Subtract two readings to look at one epoch.

    A sample is an image, a clip or a row. For `TableLoader`, only the first three figures and
    `consumer_wait_seconds` apply. With `decoder="nvjpeg"`, the index, `fallbacks` and the workers' seconds
    cover only the samples that the CPU decoded. With a CUDA `device`, the batch taken ahead is counted too.

    Attributes:
        samples: Samples delivered, repeats included.
        skipped: Samples left out under `on_error="skip"`, counted in every epoch.
        repeats: Samples delivered to make up for a short share or a skipped sample, with several ranks.
        indexed: JPEGs or videos that were read with a remembered seek index. If for images this stays well
            below `samples` in later epochs and neither `fallbacks` nor `pixel_cache_hits` explains it, raise
            `index_memory`.
        fallbacks: Images that no native decoder took, and clips that were decoded from the
            start of their video. They are several times slower.
        read_ahead: Images and masks that other threads read for the workers, because storage made reads wait.
        pixel_cache_hits: Images that came from the `pixel_cache`, and so were not decoded.
        bytes_read: Bytes of image files and members. Of a video, only the parts that were read count.
        read_seconds: Time in reading or in waiting for a read, summed over the workers like the next three.
            If it dominates, storage is the limit.
        decode_seconds: Time in decoding, Pillow's and FFmpeg's included.
        transform_seconds: Time in resizing, normalising and writing the batch.
        wait_seconds: The rest of the workers' time during epochs. If it dominates while
            `consumer_wait_seconds` is small, the loader is ahead of its consumer and fewer workers would do.
        consumer_wait_seconds: Time that the consumer waited for a batch, which is what loading cost it.
        index_bytes: Memory that the seek indexes hold now.
        pixel_cache_bytes: Memory that the `pixel_cache` holds now.
        isa: The instruction set of the image kernels: "avx512", "avx2", "neon" or "scalar".
    """

    samples: int
    skipped: int
    repeats: int
    indexed: int
    fallbacks: int
    read_ahead: int
    pixel_cache_hits: int
    bytes_read: int
    read_seconds: float
    decode_seconds: float
    transform_seconds: float
    wait_seconds: float
    consumer_wait_seconds: float
    index_bytes: int
    pixel_cache_bytes: int
    isa: str


class Tally:
    """The consumer's side of the figures. The workers count their own."""

    def __init__(self, workers: int, isa: str) -> None:
        self.samples = 0
        self.skipped = 0
        self.repeats = 0
        self.member_bytes = 0
        self.consumer_wait_seconds = 0.0
        self._workers = workers
        self._isa = isa
        self._past_epoch_seconds = 0.0
        self._open_epochs = 0
        self._opened = 0.0

    @contextmanager
    def epoch(self) -> Iterator[None]:
        """Idle workers count as waiting while at least one of these is open."""
        if not self._open_epochs:
            self._opened = time.perf_counter()
        self._open_epochs += 1
        try:
            yield
        finally:
            self._open_epochs -= 1
            if not self._open_epochs:
                self._past_epoch_seconds += time.perf_counter() - self._opened

    def read(self, worker_counters: Mapping[str, int]) -> LoaderStats:
        counters = Counter(worker_counters)
        read, decode, transform = (counters[f"{phase}_ns"] / 1e9 for phase in ("read", "decode", "transform"))
        epoch_seconds = self._past_epoch_seconds + (
            time.perf_counter() - self._opened if self._open_epochs else 0
        )
        return LoaderStats(
            samples=self.samples,
            skipped=self.skipped,
            repeats=self.repeats,
            indexed=counters["indexed"],
            fallbacks=counters["fallbacks"],
            read_ahead=counters["read_ahead"],
            pixel_cache_hits=counters["pixel_cache_hits"],
            bytes_read=counters["bytes_read"] + self.member_bytes,
            read_seconds=read,
            decode_seconds=decode,
            transform_seconds=transform,
            wait_seconds=max(self._workers * epoch_seconds - read - decode - transform, 0.0),
            consumer_wait_seconds=self.consumer_wait_seconds,
            index_bytes=counters["index_bytes"],
            pixel_cache_bytes=counters["pixel_cache_bytes"],
            isa=self._isa,
        )
