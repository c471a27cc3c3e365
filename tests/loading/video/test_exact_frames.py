"""A clip's frames are those of a full decode, and no more than they need is read and decoded."""

import tarfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace import VideoLoader
from headrace._loading.video.track import Track

SEEKABLE = [
    *(f"{codec}.{kind}" for codec in ("h264", "h264-open", "hevc-open") for kind in ("mp4", "mkv", "ts")),
    *(
        f"h264-{kind}.mp4"
        for kind in ("no-b", "vfr", "late", "edit", "sound", "444", "709", "one", "negative")
    ),
    *(f"hevc-{kind}.mp4" for kind in ("radl", "vfr", "edit", "10bit", "layers")),
    *("h264-fragments.mp4", "h264-sidx.mp4", "h264-vfr.mkv", "h264-late.ts", "h264-sound.mkv"),
    *("h264.mov", "h264.flv", "h264-no-b.avi", "hevc.mp4", "vp9.webm", "av1.mp4", "mjpeg.avi", "prores.mov"),
]
IRREGULAR = [
    *("h264.avi", "h264-refresh.mp4", "h264-interlaced.ts", "h264-untimed.mp4", "h264-joined.ts"),
    *("h264-cut.mkv", "hevc-cut.mkv", "hevc-cut.mp4", "mpeg4.avi", "mpeg2.mpg"),
]


def only_clip(source, **arguments):
    with VideoLoader(source, workers=1, **arguments) as loader:
        ((clips, _),) = loader
        return clips[0], loader.stats()


@pytest.mark.parametrize("name", SEEKABLE + IRREGULAR)
def test_every_frame_can_be_reached(videos, name):
    whole = videos.decoded(videos[name])
    fallbacks = 0
    for first in range(len(whole)):
        placement = min((first + 0.5) / max(len(whole) - 1, 1), 1)
        clip, stats = only_clip(videos[name], frames=1, placement=placement)
        assert np.array_equal(clip[0], whole[first]), first
        fallbacks += stats.fallbacks
    assert name in IRREGULAR or fallbacks == 0


@settings(max_examples=300)
@given(st.sampled_from(SEEKABLE + IRREGULAR), st.integers(1, 20), st.integers(1, 30), st.floats(0, 1))
def test_any_clip_is_a_slice_of_the_full_decode(videos, name, frames, stride, placement):
    whole = videos.decoded(videos[name])
    first = int(placement * max(len(whole) - 1 - (frames - 1) * stride, 0))
    clip, stats = only_clip(videos[name], frames=frames, stride=stride, placement=placement)
    assert np.array_equal(clip, whole.take(first + stride * np.arange(frames), axis=0, mode="clip"))
    assert name in IRREGULAR or stats.fallbacks == 0


@pytest.mark.parametrize("frames", [1, 4, 50, 70])
@pytest.mark.parametrize("name", ["h264-open.mp4", "hevc-vfr.mp4"])
def test_even_frames_are_the_middles_of_equal_parts(videos, name, frames):
    middles = ((np.arange(frames) + 0.5) * 50 / frames).astype(int)
    clip, _ = only_clip(videos[name], frames=frames, placement="even")
    assert np.array_equal(clip, videos.decoded(videos[name])[middles])


def test_one_thread_converts_all_sizes_and_colour_spaces(videos):
    paths = [videos[f"{name}.mp4"] for name in ("h264", "h264-709", "h264", "h264-444", "hevc-10bit", "hevc")]
    loader = VideoLoader(paths, frames=2, placement=0, batch_size=1, workers=1)
    for (clips, _), path in zip(loader, paths, strict=True):
        assert np.array_equal(clips[0], videos.decoded(path)[:2])


def test_random_clips_start_wherever_they_fit(videos):
    whole, starts = videos.decoded(videos["h264.mp4"]), set()
    with VideoLoader(videos["h264.mp4"], frames=4, stride=15) as loader:
        for _ in range(40):
            (((clip,), _),) = loader
            (start,) = (i for i in range(50) if np.array_equal(whole[i], clip[0]))
            assert np.array_equal(clip, whole[start : start + 46 : 15])
            starts.add(start)
        assert loader.stats().indexed == 39
    assert starts == set(range(5))


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mp4"])
def test_only_the_way_from_the_keyframe_is_decoded(videos, monkeypatch, name):
    decoded, decode = [], Track.decode
    monkeypatch.setattr(Track, "decode", lambda *given: decoded.extend(frames := decode(*given)) or frames)
    only_clip(videos[name], frames=1, placement=35.5 / 49)  # The last of a GOP of twelve.
    assert 1 < len(decoded) <= 6


@pytest.mark.parametrize("stride", range(2, 8))
@pytest.mark.parametrize("name", ["h264-open.mp4", "hevc-open.mp4"])
def test_no_frame_of_an_open_gop_is_decoded_twice(videos, monkeypatch, name, stride):
    decoded, decode = [], Track.decode
    monkeypatch.setattr(Track, "decode", lambda *given: decoded.extend(frames := decode(*given)) or frames)
    only_clip(videos[name], frames=7, stride=stride, placement=0.3)
    assert len({frame.pts for frame in decoded}) == len(decoded) >= 7


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
def test_little_of_a_long_member_is_read(videos, tmp_path, extension):
    path = videos.encode(tmp_path / f"long.{extension}", params="qp=1", count=1500)
    with tarfile.open(tmp_path / "shard.tar", "w") as shard:
        shard.add(path, path.name)
    with VideoLoader(tmp_path / "shard.tar", frames=4, placement=0.5) as loader:
        if extension == "mkv":  # It has no table of frames, so the first visit reads through it.
            list(loader)
        before = loader.stats().bytes_read
        ((clips, _),) = loader
        assert 0 < loader.stats().bytes_read - before < path.stat().st_size / 4
    assert np.array_equal(clips[0], videos.decoded(path)[748:752])
