"""A video whose end is missing is a bad sample, and never a shorter video."""

import re

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace import SampleError, VideoLoader
from headrace._loading.video.file import opened
from headrace._loading.video.truncation import is_cut_off

CONTAINERS = {
    "plain.mkv": {},
    "sound.mkv": {"sound": True},
    "live.mkv": {"muxer": {"live": "1"}},
    "plain.webm": {"codec": "libvpx-vp9"},
    "fragments.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "mpeg4.mp4": {"codec": "mpeg4", "muxer": {"movflags": "faststart"}},
    "plain.avi": {"codec": "mpeg4"},
    "plain.flv": {},
    "plain.mpg": {"codec": "mpeg2video"},
    "plain.ts": {},
    "plain.m2ts": {},
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_cut_off_video_is_bad_even_for_a_clip_before_the_cut(videos, tmp_path, name):
    whole = videos.encode(tmp_path / f"whole-{name}", **CONTAINERS[name]).read_bytes()
    (tmp_path / f"padded-{name}").write_bytes(whole + bytes(1000))
    with av.open(tmp_path / f"whole-{name}") as container:
        starts = sorted(packet.pos for packet in container.demux(video=0) if packet.size and packet.pos)
    for start in starts[len(starts) // 2 :: 3]:
        (tmp_path / f"cut-{start}-{name}").write_bytes(whole[: start + 9])
    loader = VideoLoader(tmp_path, frames=1, placement=0, fields=("clip", "key"), on_error="skip")
    assert [key for _, keys in loader for key in keys] == [f"padded-{name}", f"whole-{name}"]
    assert {error.cause.partition(",")[0] for error in loader.errors} == {"it is cut off"}


def test_matroska_is_cut_off_between_its_clusters_and_where_zeros_stand_for_its_end(videos, tmp_path):
    whole = videos.encode(tmp_path / "a.mkv", muxer={"cluster_time_limit": "400"}).read_bytes()
    before_last_cluster = whole[: whole.rindex(b"\x1f\x43\xb6\x75")]
    for content in (before_last_cluster, before_last_cluster.ljust(len(whole), b"\0"), whole[:-1]):
        (tmp_path / "a.mkv").write_bytes(content)
        with pytest.raises(SampleError, match=r"a\.mkv: it is cut off"):
            list(VideoLoader(tmp_path, placement=0))


def test_a_browsers_recording_states_no_sizes_and_is_whole_unless_a_frame_is_cut(videos, tmp_path):
    path = videos.encode(tmp_path / "a.webm", "libvpx-vp9", muxer={"live": "1"})
    expected = videos.decoded(path)
    recording, clusters = re.subn(rb"(?s)(?<=\x1f\x43\xb6\x75)[\x40-\x7f].", b"\x7f\xff", path.read_bytes())
    assert clusters
    path.write_bytes(recording)
    ((clips, _),) = VideoLoader(path, placement=1)
    assert np.array_equal(clips[0], expected[-16:])
    path.write_bytes(recording[:-3])
    with pytest.raises(SampleError, match="it is cut off"):
        list(VideoLoader(path, placement=0))


@settings(max_examples=300)
@given(st.sampled_from(["mov", "avi", "flv", "mpeg", "mpegts", "matroska"]), st.binary(), st.data())
def test_the_search_for_a_cut_ends_on_any_bytes(container, content, data):
    starts = [b"", b"\0\0\0\1mdat", b"RIFF", b"FLV\1\1\0\0\0\x09", b"\0\0\1\xba", b"G", b"\x18\x53\x80\x67"]
    search(data.draw(st.sampled_from(starts)) + content + b"\1", container)


def search(content, container):
    """Whether it is cut off. The search must end, having read each header once at most."""
    with opened(content, lambda: False) as file:
        found = is_cut_off(file, container)
    assert file.bytes_read <= 1024 + 16 * len(content)
    return found


@pytest.mark.parametrize("name", CONTAINERS)
def test_the_search_for_a_cut_ends_on_mutations_of_real_files(videos, tmp_path, name):
    path = videos.encode(tmp_path / name, count=8, **CONTAINERS[name])
    with av.open(path) as container:
        format = container.format.name
    random, whole, outcomes = np.random.default_rng(0), np.fromfile(path, np.uint8), set()
    for _ in range(500):
        content = whole[: random.choice([len(whole), random.integers(1, len(whole))])].copy()
        places = (len(content) * random.random(random.integers(40)) ** 3).astype(int)  # Headers come early.
        content[places] = random.choice([0, 1, 0x47, 0x80, 0xFF, random.integers(256)], len(places))
        outcomes.add(search(content.tobytes(), format))
    assert outcomes == {False, True}


def test_every_cut_of_a_matroska_file_is_found(videos, tmp_path):
    whole = videos.encode(tmp_path / "a.mkv", count=4).read_bytes()
    segment = whole.index(b"\x18\x53\x80\x67")
    assert all(search(whole[:end], "matroska") for end in range(segment + 1, len(whole)))


def test_an_avi_that_overstates_its_total_is_whole(videos, tmp_path):
    path = videos.encode(tmp_path / "a.avi", "mpeg4")
    expected, whole = videos.decoded(path), path.read_bytes()
    path.write_bytes(b"RIFF" + len(whole).to_bytes(4, "little") + whole[8:])
    ((clips, _),) = VideoLoader(path, placement=1)
    assert np.array_equal(clips[0], expected[-16:])
