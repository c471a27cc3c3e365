"""How many frames a video has, and where decoding can begin.

Frames are numbered as a full decode gives them. An index holds only the keyframes, each with the number of
frames that are stored before it. The order of those that follow is worked out when a clip needs them.
"""

import threading
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from headrace._loading.video.file import VideoFile
from headrace._loading.video.placement import BadVideoError
from headrace._loading.video.track import Track, open_track
from headrace._loading.video.truncation import is_cut_off

MAX_REORDERING = 16
"""In H.264 and HEVC, at most so many frames are stored before a frame and shown after it."""

_ONE_FRAME_A_PACKET = ("h264", "hevc", "vp9", "libdav1d", "mjpeg", "prores")
_PROGRESSIVE_OR_UNKNOWN = (0, 1)
_MEMORY = 64 << 20
_BYTES_BESIDE_KEYFRAMES = 500

_KEYFRAME = np.dtype([("before", np.int64), ("stamp", np.int64), ("seek", np.int64)])


@dataclass(frozen=True, slots=True)
class Index:
    count: int
    keyframes: NDArray[np.void] | None = None
    """For each, the frames stored `before` it, its packet's `stamp`, and the time to `seek` to. None if
    packets do not tell which frame is which, so that decoding has to begin at the start."""
    stamp: str = "pts"
    """Which of a packet's times its stamp is."""


def build_index(track: Track, file: VideoFile) -> Index | None:
    """From a track that was just opened, without decoding. None if only a full decode can tell."""
    codec, container = track.codec, track.container.format.name
    if is_cut_off(file, container):
        raise BadVideoError("it is cut off")
    # Two fields may come in a packet each. AVI and MPEG-PS lack the times at which frames are shown.
    if codec.name not in _ONE_FRAME_A_PACKET or codec.field_order not in _PROGRESSIVE_OR_UNKNOWN:
        return None
    if container == "mpeg" or (container == "avi" and codec.has_b_frames):
        return None
    if container.startswith("mov") and _has_whole_table(track):
        return _from_table(track, file.size)
    return _from_packets(track)


def count_by_decoding(file: VideoFile) -> Index:
    with open_track(file) as track:
        return Index(sum(1 for _ in track.all_frames()))


def _has_whole_table(track: Track) -> bool:
    """A fragmented MP4's table grows as the file is read."""
    entries, stream = track.stream.index_entries, track.stream
    if not 1 < len(entries) <= stream.frames or not stream.duration:
        return False
    first, last = entries[0].timestamp, entries[len(entries) - 1].timestamp
    return (last - first) * (1 + 2 / (len(entries) - 1)) >= stream.duration


def _from_table(track: Track, size: int) -> Index | None:
    """MP4's table has the times of decoding, and marks the packets that an edit list hides."""
    rows = [(e.timestamp, e.is_keyframe, e.is_discard, e.pos + e.size) for e in track.stream.index_entries]
    times, is_key, is_hidden, ends = np.array(rows, np.int64).T
    if ends.max() > size:
        raise BadVideoError("it is cut off")
    if not is_key[0] or (np.diff(times) <= 0).any():
        return None
    packets = track.packets()
    if (first := next(packets, None)) is None or first.pts is None:
        return None
    for packet in islice(packets, MAX_REORDERING):
        if packet.pts is None or (packet.pts < first.pts and not packet.is_discard):
            return None  # A frame before the first keyframe may or may not decode.
    return _index(is_key, is_hidden, times, times + (first.pts - times[0]), "dts")


def _from_packets(track: Track) -> Index | None:
    rows = []
    for packet in track.packets():
        if packet.pts is None:
            return None
        due = packet.pts if packet.dts is None else packet.dts
        rows.append((packet.pts, due, packet.is_keyframe, packet.is_discard))
    if not rows:
        return Index(0)
    times, decode_times, is_key, is_hidden = np.array(rows, np.int64).T
    shown, keys = times[is_hidden == 0], is_key == 1
    # Joined recordings start their clocks anew, so that times repeat or go far back.
    if not is_key[0] or (shown < times[0]).any() or not np.diff(np.sort(shown)).all():
        return None
    if (np.maximum.accumulate(times)[keys] > times[keys]).any():
        return None
    if (np.arange(len(shown)) - shown.argsort().argsort() > MAX_REORDERING).any():
        return None
    seeks = times if track.container.format.name.startswith(("mov", "matroska")) else decode_times
    return _index(is_key, is_hidden, times, seeks, "pts")


def _index(
    is_key: NDArray[np.int64],
    is_hidden: NDArray[np.int64],
    stamps: NDArray[np.int64],
    seeks: NDArray[np.int64],
    stamp: str,
) -> Index:
    is_shown, places = 1 - is_hidden, np.flatnonzero(is_key)
    keyframes = np.empty(len(places), _KEYFRAME)
    keyframes["before"] = (is_shown.cumsum() - is_shown)[places]
    keyframes["stamp"], keyframes["seek"] = stamps[places], seeks[places]
    return Index(int(is_shown.sum()), keyframes, stamp)


class Indexes:
    """Remembers them until its memory is full. An epoch visits every file, so evicting gains nothing."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._known: dict[Hashable, Index] = {}
        self._adding = threading.Lock()

    def get(self, file: VideoFile) -> Index | None:
        return self._known.get(file.identity)

    def add(self, file: VideoFile, index: Index) -> None:
        file.check()  # A failed read looks like the end of the video.
        nbytes = _BYTES_BESIDE_KEYFRAMES + (0 if index.keyframes is None else index.keyframes.nbytes)
        with self._adding:
            if self.nbytes + nbytes <= _MEMORY and file.identity not in self._known:
                self._known[file.identity] = index
                self.nbytes += nbytes
