"""Turns and mirrors frames as their video's display matrix says, such as a phone's portrait video."""

import math
import struct
from typing import NamedTuple

import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video import VideoFrame
from numpy.typing import NDArray

from headrace._loading.video.placement import BadVideoError

_TOLERANCE = math.tan(math.radians(1))
_PIXEL = np.dtype("V3")  # NumPy moves whole pixels several times as fast as their bytes.


class Orientation(NamedTuple):
    """Whether rows and columns swap, and then the step along each."""

    swap: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, frame: VideoFrame) -> "Orientation":
        """The matrix shows the pixel (x, y) at (ax + cy, bx + dy). Its scale and shift are ignored."""
        # `frame.side_data` would tie the frame into a cycle, and keep its memory until a collection.
        matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
        if matrix is None:
            return cls()
        a, b, c, d = struct.unpack_from("=2i4x2i", bytes(matrix))
        if a * d == b * c:  # It would show nothing. Some writers leave it zero, and players ignore it.
            return cls()
        if abs(b) <= abs(a) * _TOLERANCE and abs(c) <= abs(d) * _TOLERANCE:
            return cls(False, _sign(d), _sign(a))
        if abs(a) <= abs(b) * _TOLERANCE and abs(d) <= abs(c) * _TOLERANCE:
            return cls(True, _sign(b), _sign(c))
        raise BadVideoError(
            f"it is tagged to be turned by {math.degrees(math.atan2(-b, a)):.0f}°, and only right angles are "
            "followed; encode it again with the turn applied"
        )

    def apply(self, rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Contiguous, and a copy only where it has to be."""
        if self == Orientation():
            return np.ascontiguousarray(rgb)
        pixels = rgb.view(_PIXEL)
        turned = (pixels.swapaxes(0, 1) if self.swap else pixels)[:: self.down, :: self.across]
        return np.ascontiguousarray(turned).view(np.uint8)


def _sign(value: int) -> int:
    return -1 if value < 0 else 1
