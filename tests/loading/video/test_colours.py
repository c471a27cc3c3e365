"""HDR video comes out with the colours of ordinary video. The references are BT.2100's formulas."""

import av
import numpy as np
import pytest

from headrace import VideoLoader

BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
WHITE_NITS = 203
LEVELS = np.array([[255, 255, 255], [128, 128, 128], [200, 80, 60], [70, 180, 90]])
LIGHT = (LEVELS / 255) ** 2.4 @ BT709_TO_BT2020.T


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def write(path, signal, transfer):
    """A lossless video with a stripe for each colour."""
    luma = signal @ [0.2627, 0.6780, 0.0593]
    blue, red = (signal[:, 2] - luma) / 1.8814, (signal[:, 0] - luma) / 1.4746
    planes = np.stack([64 + 876 * luma, 512 + 896 * blue, 512 + 896 * red]).round().astype("<u2")
    frame = av.VideoFrame(64, 16, "yuv444p10le")
    for plane, values in zip(frame.planes, planes, strict=True):
        plane.update(np.tile(values.repeat(16), (16, 1)))
    tags = f"qp=0:colorprim=bt2020:colormatrix=bt2020nc:transfer={transfer}"
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"x264-params": tags}, width=64, height=16)
        stream.codec_context.pix_fmt = "yuv444p10le"
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(
    ("transfer", "signal"), [("smpte2084", pq(LIGHT * WHITE_NITS)), ("arib-std-b67", LIGHT ** (1 / 2.4))]
)
def test_hdr_is_not_washed_out_and_leaves_other_videos_alone(videos, tmp_path, transfer, signal):
    plain = videos.encode(tmp_path / "b.mp4", count=1, size=(64, 16))
    paths = [write(tmp_path / "a.mp4", signal, transfer), plain]
    ((clips, _),) = VideoLoader(paths, frames=1, workers=1)
    np.testing.assert_allclose(clips[0, 0, 8, 8::16], LEVELS, atol=13)  # FFmpeg maps gamuts its own way.
    np.testing.assert_array_equal(clips[1], videos.decoded(plain))
