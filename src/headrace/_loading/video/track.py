"""The video stream of an open file: its packets, and a decoder that hides no damage."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.video import VideoFrame, VideoStream

from headrace._loading.video.file import VideoFile
from headrace._loading.video.placement import BadVideoError

# Playlists and `concat` scripts name other files and URLs. No such format is allowed, and no protocol at all.
_CONTAINER_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv", "protocol_whitelist": "none"}
# PyAV 18 would refuse a title that is no UTF-8. Later ones take it, and lack the argument.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}

# The start of HEVC's video parameter set, whose second byte counts the temporal layers.
_PARAMETER_SET = re.compile(rb"\x40\x01.(.)\xff\xff", re.DOTALL)
_FURTHER_LAYERS = 0b1110


class Track:
    def __init__(self, container: InputContainer) -> None:
        streams = [
            each for each in container.streams.video if Disposition.attached_pic not in each.disposition
        ]
        if not streams:
            raise BadVideoError("it has no video stream")
        self.container, self.stream = container, streams[0]
        self.codec = self.stream.codec_context
        if self.codec is None:
            raise BadVideoError("PyAV has no decoder for its video stream")
        for stream in container.streams:
            if stream is not self.stream:
                stream.discard = Discard.all
        self.codec.thread_count = 1  # Clips are decoded side by side, which wastes nothing.
        # H.264 marks the frames that it patched up, and would take a seek into an open GOP for an error.
        self._strict = self.codec.name != "h264"
        if self._strict:
            self.codec.options = {"err_detect": "crccheck+explode"}
        self._may_skip = self.codec.name == "h264" or (self.codec.name == "hevc" and self._has_one_layer())

    def packets(self) -> Iterator["av.Packet[VideoStream]"]:
        """From where the file stands, in the order of decoding."""
        # After the last packet, PyAV may stumble over a stream that began in the middle of the file.
        with suppress(IndexError):
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)

    def decode(self, packet: "av.Packet[VideoStream] | None", wanted: bool = True) -> list[VideoFrame]:
        """The frames that are now due. None ends the stream.

        A packet that is not `wanted` is decoded only if other frames may refer to it.
        """
        self.codec.skip_frame = "NONREF" if self._may_skip and not wanted else "DEFAULT"
        frames = self.codec.decode(packet)
        if (self._strict and packet is not None and packet.is_corrupt) or any(
            frame.is_corrupt for frame in frames
        ):
            raise BadVideoError("a frame is damaged")
        return frames

    def all_frames(self) -> Iterator[VideoFrame]:
        """Of a track that was just opened."""
        for packet in self.packets():
            yield from self.decode(packet)
        yield from self.decode(None)

    def _has_one_layer(self) -> bool:
        """HEVC calls a frame non-reference even if higher temporal layers refer to it."""
        found = _PARAMETER_SET.search(self.codec.extradata or b"")
        return found is not None and not found[1][0] & _FURTHER_LAYERS


@contextmanager
def open_track(file: VideoFile) -> Iterator[Track]:
    """One at a time for each file."""
    file.seek(0)
    try:
        container = av.open(file, "r", container_options=_CONTAINER_OPTIONS, **_ANY_METADATA)
    except av.FFmpegError as error:
        raise BadVideoError(
            "it is cut off, or no MP4, MOV, Matroska, WebM, AVI, MPEG or FLV video"
        ) from error
    with container:
        yield Track(container)
