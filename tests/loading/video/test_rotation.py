"""Frames are turned and mirrored as their video's tag says."""

import numpy as np
import pytest

from headrace import SampleError, VideoLoader
from headrace import transforms as T

ONE, PERSPECTIVE = 1 << 16, 1 << 30


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.mov", "mpeg4")])
def test_each_of_the_eight_orientations(videos, tmp_path, name, codec, degrees, mirrored):
    path = videos.encode(tmp_path / name, codec, count=20, size=(70, 48), display=(degrees, mirrored))
    # PyAV turns counter-clockwise, as NumPy does, and mirrors after that.
    expected = np.rot90(videos.decoded(path), degrees // 90, axes=(1, 2))[:, :, :: -1 if mirrored else 1]
    ((clips, _),) = VideoLoader(path, frames=3, stride=2, placement=1)
    np.testing.assert_array_equal(clips[0], expected[-5::2], strict=True)


@pytest.mark.parametrize(
    ("codec", "pixels"),
    [("libx265", "yuv420p10le"), ("libvpx-vp9", "yuv420p"), ("libsvtav1", "yuv420p"), ("mjpeg", "yuvj420p")],
)
def test_every_decoder_passes_the_tag_on_also_after_a_seek(videos, tmp_path, codec, pixels):
    path = videos.encode(tmp_path / "a.mp4", codec, count=16, size=(64, 64), pixels=pixels, display=(90,))
    ((clips, _),) = VideoLoader(path, frames=2, placement=1)
    np.testing.assert_array_equal(clips[0], np.rot90(videos.decoded(path), axes=(1, 2))[-2:])


def test_a_phones_portrait_video_is_upright_before_the_transform(videos, tmp_path):
    clockwise = [0, ONE, 0, -ONE, 0, 0, 48 * ONE, 0, PERSPECTIVE]
    path = videos.encode(tmp_path / "a.mov", count=4, matrix=clockwise)
    ((clips, _),) = VideoLoader(path, T.CenterCrop((72, 8)), frames=4)
    np.testing.assert_array_equal(clips[0], np.rot90(videos.decoded(path), -1, axes=(1, 2))[:, :, 20:28])


@pytest.mark.parametrize("scale", [0, 2 * ONE])
def test_a_matrix_that_only_scales_or_is_blank_changes_nothing(videos, tmp_path, scale):
    path = videos.encode(tmp_path / "a.mp4", count=4, matrix=[scale, 0, 0, 0, scale, 0, 0, 0, PERSPECTIVE])
    ((clips, _),) = VideoLoader(path, frames=4)
    np.testing.assert_array_equal(clips[0], videos.decoded(path))


def test_a_slanted_video_is_a_bad_sample(videos, tmp_path):
    with pytest.raises(SampleError, match="turned by 30°, and only right angles"):
        list(VideoLoader(videos.encode(tmp_path / "a.mp4", count=4, display=(30,))))
