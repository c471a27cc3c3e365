"""Gets frames by their numbers, and decodes as little else as it can.

The wanted frames fall into runs that each begin at a keyframe. A run's packets are read first, and sorting
their times gives each its frame number. So it is known before decoding which of them can be passed over.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise, takewhile
from typing import TypeAlias

import av
import numpy as np
from av.video import VideoFrame, VideoStream
from av.video.frame import PictureType

from headrace._loading.video.index import MAX_REORDERING, Index
from headrace._loading.video.placement import BadVideoError
from headrace._loading.video.track import Track

Numbered = Iterator[tuple[int, VideoFrame]]
_Packet: TypeAlias = "av.Packet[VideoStream]"


class LostError(Exception):
    """The file does not do what its index says. Decoding from the start will tell what it holds."""


def from_start(track: Track, numbers: list[int]) -> Numbered:
    """The frames with those ascending numbers, from a track that was just opened."""
    wanted = set(numbers)
    for number, frame in enumerate(track.all_frames()):
        if number in wanted:
            yield number, frame
        if number == numbers[-1]:
            return
    raise BadVideoError(f"it ends before frame {numbers[-1]}, which it should have")


def by_seeking(track: Track, index: Index, numbers: list[int]) -> Numbered:
    """The same from anywhere in the track. Raises LostError if it cannot be sure of them."""
    if index.keyframes is None:
        raise LostError
    try:
        for key, run in _runs(track, index, numbers):
            yield from _run(track, index, key, run)
    except (av.FFmpegError, BadVideoError) as error:
        raise LostError from error


def _runs(track: Track, index: Index, numbers: list[int]) -> list[tuple[int, list[int]]]:
    """Each with its keyframe. A new one begins wherever that saves decoding a frame."""
    assert index.keyframes is not None
    before = index.keyframes["before"]
    first_key, *keys = (np.searchsorted(before, numbers, "right") - 1).tolist()
    runs = [(first_key, numbers[:1])]
    for (previous, number), key in zip(pairwise(numbers), keys, strict=True):
        if previous < before[key] and previous + 1 < number:
            own_number = before[key] + _leading_frames(track, index, key)
            if previous + 1 < own_number <= number:
                runs.append((key, []))
        runs[-1][1].append(number)
    return runs


def _leading_frames(track: Track, index: Index, key: int) -> int:
    """Those that are stored after the keyframe and shown before it, as in an open GOP."""
    count = 0
    if track.codec.has_b_frames:
        packets = _packets_from(track, index, key)
        key_time = next(packets).pts or 0
        for packet in takewhile(lambda packet: (packet.pts or 0) < key_time, packets):
            count += not packet.is_discard
    return count


def _run(track: Track, index: Index, key: int, numbers: list[int]) -> Numbered:
    assert index.keyframes is not None
    before = int(index.keyframes["before"][key])
    look_ahead = MAX_REORDERING if track.codec.codec.reorder else 0
    needed = min(numbers[-1] + 1 + look_ahead, index.count) - before
    packets, times = _read(_packets_from(track, index, key), needed)
    in_order = sorted(times)
    wanted = {in_order[number - before]: number for number in numbers}
    key_time = packets[0].pts or 0
    if min(wanted) < key_time:  # A leading frame may refer to the GOP before.
        if key == 0:
            raise LostError
        yield from _run(track, index, key - 1, numbers)
        return

    # A decoder that reorders frames whose times ascend may have been given wrong times. Then every frame
    # is decoded, and has to come out when its time says.
    doubtful = bool(track.codec.has_b_frames) and times == in_order
    if not doubtful:
        del packets[1 + max(place for place, packet in enumerate(packets) if packet.pts in wanted) :]
    required = set(times if doubtful else wanted) | ({key_time} if not packets[0].is_discard else set())
    due = sorted(required, reverse=True)
    for packet in chain(packets, [None]):
        for frame in track.decode(packet, packet is None or packet.pts in required):
            if frame.pts not in required:
                continue
            if (
                not due
                or frame.pts != due.pop()
                or (frame.pts == key_time and frame.pict_type != PictureType.I)
            ):
                raise LostError
            if frame.pts in wanted:
                yield wanted[frame.pts], frame
    if due:
        raise LostError


def _read(packets: Iterator[_Packet], count: int) -> tuple[list[_Packet], list[int]]:
    """Packets until `count` of them are frames to be shown, and the times of those."""
    taken: list[_Packet] = []
    times: list[int] = []
    for packet in packets:
        if packet.pts is None:
            break
        taken.append(packet)
        if not packet.is_discard:
            times.append(packet.pts)
        if len(times) == count:
            if len(set(times)) < count:
                break
            return taken, times
    raise LostError


def _packets_from(track: Track, index: Index, key: int) -> Iterator[_Packet]:
    """Demuxers land near the time that they are given, on either side, so the packet is looked for."""
    assert index.keyframes is not None
    stamp, seeks = int(index.keyframes["stamp"][key]), index.keyframes["seek"]
    for time in islice(chain(seeks[key::-1], [seeks[0] - 1]), 2):
        with suppress(av.FFmpegError):
            track.container.seek(int(time), stream=track.stream)
            packets = track.packets()
            for packet in packets:
                if (found := getattr(packet, index.stamp)) == stamp:
                    return chain([packet], packets)
                if packet.is_keyframe and found is not None and found > stamp:
                    break
    raise LostError
