"""From one video to the RGB frames of its clip."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterator

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from headrace._loading.sources.catalog import Location
from headrace._loading.sources.members import failure_of
from headrace._loading.video.file import VideoFile, opened
from headrace._loading.video.index import Indexes, build_index, count_by_decoding
from headrace._loading.video.placement import BadVideoError, ClipShape
from headrace._loading.video.seeking import LostError, Numbered, by_seeking, from_start
from headrace._loading.video.track import open_track

Placed = tuple[list[int], NDArray[np.uint8]]
"""A frame's places in its clip, and its pixels."""


class ClipReader:
    """Serves any number of threads."""

    def __init__(self, shape: ClipShape) -> None:
        self.shape = shape
        self.indexes = Indexes()
        self._own = threading.local()

    def read(
        self, location: Location, key: int, abandoned: Callable[[], bool], counters: Counter[str]
    ) -> Generator[Placed, None, None]:
        """Frame by frame, so that large ones never pile up. A place that comes again replaces the first.

        Raises BadVideoError.
        """
        try:
            with opened(location, abandoned) as file:
                try:
                    yield from self._read(file, key, counters)
                finally:
                    counters.update(bytes_read=file.bytes_read, read_ns=file.read_ns)
        except av.FFmpegError as error:
            raise BadVideoError(f"it cannot be decoded: {error.strerror}") from error
        except OSError as error:
            raise BadVideoError(failure_of(error).cause) from error

    def _read(self, file: VideoFile, key: int, counters: Counter[str]) -> Iterator[Placed]:
        index = self.indexes.get(file)
        counters["indexed"] += index is not None
        if index is None or index.keyframes is not None:
            with open_track(file) as track:
                if index := index or build_index(track, file):
                    self.indexes.add(file, index)
                    numbers = self.shape.frame_numbers(index.count, key)
                    try:
                        yield from self._placed(by_seeking(track, index, sorted(set(numbers))), numbers)
                        return
                    except LostError:
                        pass
        counters["fallbacks"] += 1
        if index is None:
            self.indexes.add(file, index := count_by_decoding(file))
        numbers = self.shape.frame_numbers(index.count, key)
        with open_track(file) as track:
            yield from self._placed(from_start(track, numbers), numbers)

    def _placed(self, frames: Numbered, numbers: list[int]) -> Iterator[Placed]:
        # Setting one up costs more than converting a frame, so each thread keeps its own.
        if not hasattr(self._own, "reformatter"):
            self._own.reformatter = VideoReformatter()
        places: dict[int, list[int]] = {}
        for place, number in enumerate(numbers):
            places.setdefault(number, []).append(place)
        for number, frame in frames:
            rgb = self._own.reformatter.reformat(frame, format="rgb24", threads=1)
            yield places[number], np.ascontiguousarray(rgb.to_ndarray())
