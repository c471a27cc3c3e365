"""The video loader: a file's index → the frames that a clip wants → a seek and a short decode → a batch."""

from headrace._loading.video.loader import VideoLoader

__all__ = ["VideoLoader"]
