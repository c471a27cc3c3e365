"""Small videos of every kind, and what PyAV's plain loop makes of them."""

import functools
import os
from fractions import Fraction

import numpy as np
import pytest

av = pytest.importorskip("av")

TICK = Fraction(1, 600)
X264 = "keyint=12:min-keyint=12:scenecut=0:bframes=3:b-adapt=0:threads=1"
X265 = "keyint=12:min-keyint=12:scenecut=0:bframes=3:b-adapt=0:log-level=none:pools=none:frame-threads=1"


def encode(path, codec="libx264", params="", *, count=50, size=(72, 48), first=0, vary=False, **more):
    """A texture that drifts, so that frames differ and refer to each other."""
    options = {
        "libx264": {"x264-params": f"{X264}:{params}", "preset": "veryfast"},
        "libx265": {"x265-params": f"{X265}:{params}", "preset": "ultrafast"},
        "libvpx-vp9": {"g": "12", "cpu-used": "8"},
        "libsvtav1": {"g": "12", "preset": "12"},
    }.get(codec, {"g": "12", "bf": "2"} if codec.startswith("mpeg") else {})
    rng, (width, height) = np.random.default_rng(more.get("seed", 0)), size
    texture = rng.integers(0, 256, (height // 4, (width + 2 * count) // 4 + 1, 3), np.uint8)
    texture = texture.repeat(4, 0).repeat(4, 1)
    times = first * 24 + 24 * np.cumsum([0, *(rng.integers(1, 6, count) if vary else [1] * count)])
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options=more.get("muxer", {})) as container:
        stream = container.add_stream(codec, 25, options=options, width=width, height=height)
        stream.codec_context.pix_fmt = more.get("pixels", "yuv420p")
        if "display" in more:
            stream.set_display_rotation(*more["display"])
        if "matrix" in more:
            stream.set_display_matrix(more["matrix"])
        container.metadata.update(more.get("metadata", {}))
        if vary:
            stream.codec_context.time_base = TICK
        sound = container.add_stream("aac", 8000, layout="mono") if more.get("sound") else None
        for number in range(count):
            picture = np.ascontiguousarray(texture[:, 2 * number : 2 * number + width])
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = int(times[number]), TICK
            container.mux(stream.encode(frame))
            if sound:
                noise = av.AudioFrame.from_ndarray(rng.random((1, 320), np.float32), "fltp", "mono")
                noise.sample_rate, noise.pts = 8000, number * 320
                container.mux(sound.encode(noise))
        for each in container.streams:
            container.mux(each.encode(None))
    # Under root, SVT-AV1 makes its caller a real-time thread, whose later children can starve the machine.
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return path


def remux(source, path, change):
    """`change` takes the list of packets, and gives those to write."""
    with av.open(source) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in change([packet for packet in old.demux(video=0) if packet.size]):
            packet.stream = stream
            new.mux(packet)
    return path


def from_second_keyframe(packets):
    return packets[[i for i, packet in enumerate(packets) if packet.is_keyframe][1] :]


def in_stored_order(packets):
    """As when a raw stream is put into a container by a tool that knows nothing of B-frames."""
    for number, packet in enumerate(packets):
        packet.pts = packet.dts = number * packets[0].duration
    return packets


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


class Videos:
    encode = staticmethod(encode)
    joined = staticmethod(joined)

    def __init__(self, folder):
        self.folder = folder

    @functools.cache  # noqa: B019 (It lives for the session.)
    def __getitem__(self, name):
        path, hevc = self.folder / name, "libx265"
        return {
            "h264": lambda: encode(path),
            "h264-no-b": lambda: encode(path, params="bframes=0"),
            "h264-open": lambda: encode(path, params="open-gop=1"),
            "h264-vfr": lambda: encode(path, vary=True),
            "h264-late": lambda: encode(path, first=250),
            "h264-edit": lambda: encode(path, first=-17),
            "h264-sound": lambda: encode(path, sound=True),
            "h264-444": lambda: encode(path, pixels="yuv444p", size=(70, 48)),
            "h264-709": lambda: encode(path, params="colormatrix=bt709:fullrange=on"),
            "h264-one": lambda: encode(path, count=1),
            "h264-fragments": lambda: encode(path, muxer={"movflags": "frag_keyframe+empty_moov"}),
            "h264-sidx": lambda: encode(path, muxer={"movflags": "frag_keyframe+dash+global_sidx"}),
            "h264-negative": lambda: encode(path, muxer={"movflags": "negative_cts_offsets"}),
            "h264-refresh": lambda: encode(path, params="intra-refresh=1:bframes=0"),
            "h264-interlaced": lambda: encode(path, params="interlaced=1"),
            "h264-untimed": lambda: remux(self["h264.mp4"], path, in_stored_order),
            "h264-cut": lambda: remux(self["h264-open.mkv"], path, from_second_keyframe),
            "h264-joined": lambda: joined(path, self["h264.ts"], self["h264-open.ts"]),
            "hevc": lambda: encode(path, hevc, "open-gop=0"),
            "hevc-open": lambda: encode(path, hevc, "open-gop=1"),
            "hevc-md5": lambda: encode(path, hevc, "open-gop=0:hash=1"),
            "hevc-radl": lambda: encode(path, hevc, "open-gop=0:radl=2"),
            "hevc-vfr": lambda: encode(path, hevc, vary=True),
            "hevc-edit": lambda: encode(path, hevc, first=-10),
            "hevc-10bit": lambda: encode(path, hevc, pixels="yuv420p10le"),
            "hevc-layers": lambda: encode(path, hevc, "temporal-layers=3"),
            "hevc-cut": lambda: remux(self["hevc-open.mkv"], path, from_second_keyframe),
            "vp9": lambda: encode(path, "libvpx-vp9"),
            "mjpeg": lambda: encode(path, "mjpeg", pixels="yuvj420p"),
            "av1": lambda: encode(path, "libsvtav1", size=(64, 64)),
            "prores": lambda: encode(path, "prores", pixels="yuv422p10le"),
            "mpeg4": lambda: encode(path, "mpeg4"),
            "mpeg2": lambda: encode(path, "mpeg2video"),
        }[path.stem]()

    @staticmethod
    @functools.cache
    def decoded(path):
        with av.open(path) as container:
            return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    return Videos(tmp_path_factory.mktemp("videos"))


@pytest.fixture(scope="session")
def actions(tmp_path_factory):
    """Two classes of three videos each."""
    root = tmp_path_factory.mktemp("actions")
    for number in range(6):
        encode(root / ("jump", "run")[number // 3] / f"{number}.mp4", count=30 + number, seed=number)
    return root
