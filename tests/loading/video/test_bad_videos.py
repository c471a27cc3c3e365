"""Short, broken and hostile files."""

import os
import shutil
import tarfile

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace import SampleError, VideoLoader
from headrace import transforms as T


def damaged(source, path, packet_number):
    """The third quarter of one packet is overwritten."""
    with av.open(source) as container:
        packet = list(container.demux(video=0))[packet_number]
    data = bytearray(source.read_bytes())
    start, count = packet.pos + packet.size // 2, packet.size // 4
    data[start : start + count] = b"\xff" * count
    path.write_bytes(data)
    return path


def test_a_short_video_repeats_its_last_frame_or_is_refused(videos):
    path = videos["h264.mp4"]
    ((clips, _),) = VideoLoader(path, frames=5, stride=20)
    assert np.array_equal(clips[0], videos.decoded(path)[[0, 20, 40, 49, 49]])
    with pytest.raises(SampleError, match=r"h264\.mp4: it has 50 frames and a clip spans 81"):
        list(VideoLoader(path, frames=5, stride=20, on_short="error"))
    assert len(list(VideoLoader(path, frames=8, stride=7, on_short="error"))) == 1


def test_broken_files_are_named_or_skipped(videos, tmp_path):
    good = shutil.copy(videos["h264.mp4"], tmp_path / "good.mp4")
    whole = videos.encode(tmp_path / "cut-data.mp4", muxer={"movflags": "faststart"}).read_bytes()
    (tmp_path / "cut-data.mp4").write_bytes(whole[:-500])
    (tmp_path / "cut-table.mp4").write_bytes(good.read_bytes()[:3000])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("404 Not Found")
    shutil.copy(good, tmp_path / "gone.mp4")
    damaged(good, tmp_path / "damaged.mp4", 0)
    with av.open(tmp_path / "sound.mp4", "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 2048), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*stream.encode(silence), *stream.encode(None)])

    loader = VideoLoader(tmp_path, placement=0, fields=("clip", "key"), on_error="skip")
    (tmp_path / "gone.mp4").unlink()
    ((clips, keys),) = loader
    assert keys == ["good.mp4"]
    assert np.array_equal(clips, videos.decoded(good)[None, :16])
    assert {error.path.rpartition("/")[2]: error.cause.partition(",")[0] for error in loader.errors} == {
        "cut-data.mp4": "it is cut off",
        "cut-table.mp4": "it is cut off",
        "damaged.mp4": "a frame is damaged",
        "empty.mp4": "the file is empty",
        "gone.mp4": "No such file or directory",
        "sound.mp4": "it has no video stream",
        "text.mp4": "it is cut off",
    }
    with pytest.raises(SampleError, match=r"cut-data\.mp4: it is cut off"):
        list(VideoLoader(tmp_path))


@pytest.mark.parametrize("name", ["h264.mp4", "hevc-md5.mp4"])
def test_damage_spoils_only_the_clips_that_need_it(videos, tmp_path, name):
    path = damaged(videos[name], tmp_path / name, 12)
    with pytest.raises(SampleError, match=r"damaged|cannot be decoded"):
        list(VideoLoader(path, frames=4, placement=0.35))
    ((clips, _),) = VideoLoader(path, frames=4, placement=1)
    assert np.array_equal(clips[0], videos.decoded(videos[name])[-4:])


def test_a_title_that_is_no_utf8_does_no_harm(videos, tmp_path):
    path = videos.encode(tmp_path / "a.mp4", metadata={"title": "Kase am Morgen"})
    expected = videos.decoded(path)
    assert b"Kase am" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Kase am", b"K\xe4se am"))
    ((clips, _),) = VideoLoader(path, placement=0)
    assert np.array_equal(clips[0], expected[:16])


def test_a_table_of_absurd_size_is_damage_and_no_shortage_of_memory(videos, tmp_path):
    data = bytearray(videos["h264.mp4"].read_bytes())
    count = data.rindex(b"stsz") + 12
    data[count : count + 4] = (2**29 + 5).to_bytes(4)
    (tmp_path / "a.mp4").write_bytes(data)
    with pytest.raises(SampleError):
        list(VideoLoader(tmp_path))


def test_streams_that_begin_in_the_middle_of_a_file_are_passed_over(videos, tmp_path):
    path = videos.encode(tmp_path / "long.ts", count=200)
    sound = b"\0\0\1\xc0\0\xb2\x80\0\0".ljust(184, b"\xff")
    late = b"".join(bytes([0x47, 0x42, stream, 0x10]) + sound for stream in range(100))
    (tmp_path / "late.ts").write_bytes(path.read_bytes() + late)
    ((clips, _),) = VideoLoader(tmp_path / "late.ts", placement=1)
    assert np.array_equal(clips[0], videos.decoded(path)[-16:])


@settings(max_examples=100)
@given(st.sampled_from(["h264.mp4", "hevc-open.mp4", "h264.mkv", "h264.ts"]), st.floats(0, 1), st.randoms())
def test_overwritten_bytes_give_a_clip_or_a_sample_error(videos, tmp_path, name, placement, rng):
    data = bytearray(videos[name].read_bytes())
    for _ in range(8):
        data[rng.randrange(len(data))] = rng.randrange(256)
    (tmp_path / name).write_bytes(data)
    sources = [tmp_path / name, videos["h264.mov"]]
    with VideoLoader(sources, T.Resize((8, 8)), frames=4, placement=placement, on_error="skip") as loader:
        ((clips, _),) = loader
    assert clips.shape == (2 - len(loader.errors), 4, 8, 8, 3)


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{folder}/other.ts\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "playlist"],
)
def test_a_file_cannot_name_other_files(videos, tmp_path, monkeypatch, script):
    monkeypatch.chdir(tmp_path)
    shutil.copy(videos["h264.ts"], "other.ts")
    (tmp_path / "script.mp4").write_text(script.format(folder=tmp_path))
    with pytest.raises(SampleError, match="no MP4"):
        list(VideoLoader("script.mp4"))


def test_a_changed_file_is_indexed_again_and_a_changed_tar_refused(videos, tmp_path):
    path = shutil.copy(videos["h264.mp4"], tmp_path / "video.mp4")
    with tarfile.open(tmp_path / "shard.tar", "w") as shard:
        shard.add(path, path.name)
    loose, packed = (VideoLoader(source, frames=2, placement=1) for source in (path, tmp_path / "shard.tar"))
    assert np.array_equal(next(iter(loose))[0], next(iter(packed))[0])
    shutil.copy(videos["h264-edit.mp4"], path)
    os.utime(tmp_path / "shard.tar", (0, 0))
    assert np.array_equal(next(iter(loose))[0][0], videos.decoded(videos["h264-edit.mp4"])[-2:])
    with pytest.raises(SampleError, match=r"shard\.tar: video\.mp4: the archive changed"):
        list(packed)


def test_a_clip_that_changes_size_is_bad_and_does_not_shape_its_batch(videos, tmp_path):
    small = videos.encode(tmp_path / "small.ts", size=(32, 32), count=12)
    sources = [videos.joined(tmp_path / "both.ts", small, videos["h264.ts"]), videos["h264.mp4"]]
    loader = VideoLoader(sources, placement=0, workers=1, on_error="skip")
    ((clips, _),) = loader
    assert np.array_equal(clips, videos.decoded(sources[1])[None, :16])
    assert "change from uint8 (32, 32, 3) to uint8 (48, 72, 3)" in loader.errors[0].cause
    assert len(next(iter(VideoLoader(sources, T.Resize((8, 8)), placement=0)))[0]) == 2
    with pytest.raises(ValueError, match=r"clips of a batch must have one size, but \S*small\.ts is"):
        list(VideoLoader([small, sources[1]]))
