"""A loader that decodes every frame of each video, to find damage that a clip might miss."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from headrace._loading.pixels.shortage import MemoryWatch
from headrace._loading.video.clips import ClipReader, Placed
from headrace._loading.video.file import VideoFile
from headrace._loading.video.loader import VideoLoader
from headrace._loading.video.track import open_track


class WholeVideoLoader(VideoLoader):
    """Its clips are one frame long. A video is bad if any of its frames is."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, frames=1, placement=0, **options)
        self._resources = replace(self._resources, reader=_WholeReader(self._resources.reader.shape))


class _WholeReader(ClipReader):
    def _read(
        self, file: VideoFile, key: int, counters: Counter[str], memory: MemoryWatch
    ) -> Iterator[Placed]:
        yield from super()._read(file, key, counters, memory)
        with open_track(file) as track:
            for _ in track.all_frames():
                pass
