"""Finds out from a container's own lengths whether its end is missing.

FFmpeg plays what there is of such a file, which would pass for a shorter video. Each format is a row of parts
that state their sizes, so the file is cut off if the last of them reaches past its end.
"""

import struct
from collections.abc import Callable

from headrace._loading.video.file import VideoFile

_HEADER_BYTES = 16  # Enough for any part's header.

_BOXES = b"emsg free ftyp mdat meta mfra moof moov pdin pnot prft sidx skip ssix styp udta uuid wide".split()
_CHUNKS = (b"LIST", b"JUNK", b"idx1")
_RIFF_HEADER_BYTES = 12
_SEGMENT = b"\x18\x53\x80\x67"
_LONGEST_ELEMENT_ID, _LONGEST_ELEMENT_SIZE = 4, 8
_UNKNOWN_RIFF_SIZES = (0, 0xFFFFFFFF)
_FLV_TAGS = (8, 9, 18)  # Sound, video and script data.
_TS_SYNC = 0x47
_TS_PACKETS = ((188, 0), (192, 4), (204, 0))  # Each size, and where in it the sync byte lies.
_PROGRAM_END, _PACK = 0xB9, 0xBA


def is_cut_off(file: VideoFile, container: str) -> bool:
    """`container` is FFmpeg's name for the format. A cut between parts shows only if a total is stated."""
    return _CHECKS[container.partition(",")[0]](file)


def _overruns(file: VideoFile, start: int, part_size: Callable[[bytes], int | None]) -> bool:
    """Follows the parts from `start`. `part_size` reads a header, and gives None if it is no part's."""
    while start < file.size:
        if (size := part_size(_header(file, start))) is None:
            return False
        start += size
    return start > file.size


def _header(file: VideoFile, start: int, count: int = _HEADER_BYTES) -> bytes:
    """Filled up with zeros where the file ends."""
    return file.read_at(start, count).ljust(count, b"\0")


def _box_size(header: bytes) -> int | None:
    size, kind, large_size = struct.unpack(">I4sQ", header)
    size = large_size if size == 1 else size
    # Size 0 reaches to the end. Cameras append data of their own, which need be no box.
    return size if kind in _BOXES and size >= 8 else None


def _chunk_size(header: bytes) -> int | None:
    """Steps into a RIFF chunk, whose own size is easily written wrong and is not needed to play the file."""
    kind, size = struct.unpack_from("<4sI", header)
    if kind == b"RIFF":
        return _RIFF_HEADER_BYTES
    return 8 + size + size % 2 if kind in _CHUNKS and size not in _UNKNOWN_RIFF_SIZES else None


def _flv_tag_size(header: bytes) -> int | None:
    """With the size of the tag before, which is where each begins. The last such size ends the file."""
    return 4 + 11 + int.from_bytes(header[5:8]) if header[4] in _FLV_TAGS else None


def _program_stream_part_size(header: bytes) -> int | None:
    code = header[3]
    if not header.startswith(b"\0\0\1") or code < _PROGRAM_END:
        return None
    if code == _PROGRAM_END:
        return 4
    if code == _PACK:
        is_mpeg_2 = header[4] >> 6 == 1
        return 14 + (header[13] & 7) if is_mpeg_2 else 12
    return 6 + int.from_bytes(header[4:6])


def _transport_stream_is_cut_off(file: VideoFile) -> bool:
    start = _header(file, 0, 1024)
    for size, sync in _TS_PACKETS:
        if set(start[sync : min(file.size, len(start)) : size]) == {_TS_SYNC}:
            rest = file.size % size
            return rest > sync and _header(file, file.size - rest)[sync] == _TS_SYNC
    return False


def _matroska_is_cut_off(file: VideoFile) -> bool:
    """Steps into the segment, and into clusters of unknown size, which are what a live recording has."""
    start, segment_end = 0, None
    while start < (segment_end or file.size):
        header = _header(file, start)
        # An ID and a size each tell their length by their leading zero bits.
        id_bytes = 9 - header[0].bit_length()
        size_bytes = 9 - header[id_bytes].bit_length()
        if id_bytes > _LONGEST_ELEMENT_ID:
            return segment_end is not None  # As in a download that got its full size in advance.
        if size_bytes > _LONGEST_ELEMENT_SIZE:
            return segment_end is not None or start + id_bytes >= file.size
        unknown = 2 ** (7 * size_bytes) - 1
        size = int.from_bytes(header[id_bytes : id_bytes + size_bytes]) & unknown
        start += id_bytes + size_bytes
        if start + (0 if size == unknown else size) > file.size:
            return True
        if size != unknown and header.startswith(_SEGMENT):
            segment_end = start + size
        elif size != unknown:
            start += size
    return False


_CHECKS: dict[str, Callable[[VideoFile], bool]] = {
    "mov": lambda file: _overruns(file, 0, _box_size),
    "avi": lambda file: _overruns(file, 0, _chunk_size),
    "flv": lambda file: _overruns(file, int.from_bytes(_header(file, 5, 4)), _flv_tag_size),
    "mpeg": lambda file: _overruns(file, 0, _program_stream_part_size),
    "mpegts": _transport_stream_is_cut_off,
    "matroska": _matroska_is_cut_off,
}
