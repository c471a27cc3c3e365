"""Which frames of a video make up its clip."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

from headrace._arguments import whole_number

Placement = Literal["random", "even"] | float


class BadVideoError(Exception):
    """Its text is the cause of a `SampleError`."""


@dataclass(frozen=True)
class ClipShape:
    frames: int
    stride: int
    placement: Placement
    on_short: str

    @classmethod
    def checked(cls, frames: int, stride: int, placement: Placement, on_short: str) -> "ClipShape":
        frames, stride = whole_number("frames", frames, 1), whole_number("stride", stride, 1)
        if isinstance(placement, Real) and not isinstance(placement, bool) and 0 <= float(placement) <= 1:
            placement = float(placement)
        elif not isinstance(placement, str) or placement not in ("random", "even"):
            raise ValueError(
                f'placement must be "random", "even" or a number from 0 (start) to 1 (end), not {placement!r}'
            )
        if placement == "even" and stride != 1:
            raise ValueError(
                'placement="even" spreads the frames over the whole video, so it takes no stride; '
                "leave stride out, or use placement=0.5 for a clip from the middle"
            )
        if on_short not in ("repeat", "error"):
            raise ValueError(f'on_short must be "repeat" or "error", not {on_short!r}')
        return cls(frames, stride, placement, on_short)

    def frame_numbers(self, count: int, key: int) -> list[int]:
        """Of a video with `count` frames. They never descend. `key` is 64 random bits."""
        span = (self.frames - 1) * self.stride + 1
        if count == 0:
            raise BadVideoError("it has no frames")
        if count < span and self.on_short == "error":
            raise BadVideoError(f'it has {count} frames and a clip spans {span} (on_short="repeat" takes it)')
        if self.placement == "even":
            return [(2 * part + 1) * count // (2 * self.frames) for part in range(self.frames)]
        room = max(count - span, 0)
        first = key % (room + 1) if self.placement == "random" else int(self.placement * room)
        return [min(number, count - 1) for number in range(first, first + span, self.stride)]
