"""The frames of the Dataset's code that is running."""

from types import FrameType

_MOST_FRAMES = 32
_PYTORCHS_FETCHER = "torch.utils.data._utils.fetch"


def callers(frame: FrameType | None) -> list[FrameType]:
    """That frame and those that called it, up to the loader that is fetching a batch, if there is one."""
    frames: list[FrameType] = []
    while frame and len(frames) < _MOST_FRAMES:
        if frame.f_code.co_name == "fetch" and frame.f_globals.get("__name__") == _PYTORCHS_FETCHER:
            break
        frames.append(frame)
        frame = frame.f_back
    return frames
