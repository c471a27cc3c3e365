"""Turns decoded frames into RGB with the colours of ordinary video, which HDR's own values do not have."""

import threading

import numpy as np
from av.video import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from numpy.typing import NDArray

# By transfer function. PQ has its white at 58% of the range, and would come out grey. HLG's curve is made to
# pass for an ordinary one, so it keeps its highlights and only its wider gamut is converted.
_CONVERSIONS: dict[int, tuple[ColorTrc | None, ColorPrimaries]] = {
    ColorTrc.SMPTE2084: (ColorTrc.BT709, ColorPrimaries.BT709),
    ColorTrc.ARIB_STD_B67: (None, ColorPrimaries.BT709),
}


class RgbConverter(threading.local):
    """Each thread keeps a reformatter for each conversion, since setting one up is slow."""

    def __init__(self) -> None:
        self._reformatters: dict[object, VideoReformatter] = {}

    def __call__(self, frame: VideoFrame) -> NDArray[np.uint8]:
        transfer, primaries = conversion = _CONVERSIONS.get(frame.color_trc, (None, None))
        if conversion not in self._reformatters:
            self._reformatters[conversion] = VideoReformatter()
        rgb = self._reformatters[conversion].reformat(
            frame, format="rgb24", dst_color_trc=transfer, dst_color_primaries=primaries, threads=1
        )
        return np.asarray(rgb.to_ndarray(), np.uint8)
