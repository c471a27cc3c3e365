"""From one video to the RGB frames of its clip."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator

import av
import numpy as np
from numpy.typing import NDArray

from headrace._loading.errors import cause_of, is_shortage
from headrace._loading.fetch.locations import Location
from headrace._loading.pixels.shortage import MemoryWatch
from headrace._loading.video.colour import RgbConverter
from headrace._loading.video.file import VideoFile, opened
from headrace._loading.video.index import Indexes, build_index, count_by_decoding
from headrace._loading.video.orientation import Orientation
from headrace._loading.video.placement import BadVideoError, ClipShape
from headrace._loading.video.seeking import LostError, Numbered, by_seeking, from_start
from headrace._loading.video.track import open_track

_LARGEST_ALLOCATION = 2**31  # FFmpeg refuses a larger one without asking the system.
_WORKING_BYTES = 64 << 20

Placed = tuple[list[int], NDArray[np.uint8]]
"""A frame's places in its clip, and its pixels."""


class ClipReader:
    """Serves any number of threads."""

    def __init__(self, shape: ClipShape) -> None:
        self.shape = shape
        self.indexes = Indexes()
        self._to_rgb = RgbConverter()

    def read(
        self, location: Location, key: int, abandoned: Callable[[], bool], counters: Counter[str]
    ) -> Generator[Placed, None, None]:
        """Frame by frame, so that large ones never pile up. A place that comes again replaces the first.

        Raises BadVideoError only if the video is to blame, and not for a shortage of memory or descriptors.
        """
        memory = MemoryWatch()
        try:
            with opened(location, abandoned) as file:
                try:
                    yield from self._read(file, key, counters, memory)
                finally:
                    counters.update(bytes_read=file.bytes_read, read_ns=file.read_ns)
        except BadVideoError as error:
            _raise_any_shortage(error.__cause__, memory)
            raise
        except av.FFmpegError as error:
            _raise_any_shortage(error, memory)
            raise BadVideoError(f"it cannot be decoded: {error.strerror}") from error
        except OSError as error:
            raise BadVideoError(cause_of(error)) from error
        memory.check()  # FFmpeg may have dropped what it had no room for, without a word.

    def _read(
        self, file: VideoFile, key: int, counters: Counter[str], memory: MemoryWatch
    ) -> Iterator[Placed]:
        index = self.indexes.get(file)
        counters["indexed"] += index is not None
        if index is None or index.keyframes is not None:
            with open_track(file) as track:
                if index := index or build_index(track, file):
                    memory.check()  # An index that lacks frames would outlast the shortage.
                    self.indexes.add(file, index)
                    numbers = self.shape.frame_numbers(index.count, key)
                    try:
                        yield from self._placed(by_seeking(track, index, sorted(set(numbers))), numbers)
                        return
                    except LostError:
                        pass
        counters["fallbacks"] += 1
        if index is None:
            index = count_by_decoding(file)
            memory.check()
            self.indexes.add(file, index)
        numbers = self.shape.frame_numbers(index.count, key)
        with open_track(file) as track:
            yield from self._placed(from_start(track, numbers), numbers)

    def _placed(self, frames: Numbered, numbers: list[int]) -> Iterator[Placed]:
        places: dict[int, list[int]] = {}
        for place, number in enumerate(numbers):
            places.setdefault(number, []).append(place)
        orientation = None
        for number, frame in frames:
            orientation = orientation or Orientation.of(frame)
            yield places[number], orientation.apply(self._to_rgb(frame))


def _raise_any_shortage(error: BaseException | None, memory: MemoryWatch) -> None:
    """FFmpeg reports some shortages as damage, and some damaged sizes as a shortage of memory."""
    if isinstance(error, MemoryError):
        memory.check(_LARGEST_ALLOCATION)
    elif error is not None and is_shortage(error):
        raise error
    else:
        memory.check(_WORKING_BYTES)
