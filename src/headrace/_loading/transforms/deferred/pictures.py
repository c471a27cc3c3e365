"""The stand-in for a PIL image."""

from typing import Any

from numpy.typing import NDArray
from PIL import Image

from headrace._loading.transforms.deferred.notes import Note
from headrace._loading.transforms.deferred.scope import THREAD, Deferred
from headrace._loading.transforms.images import Wrapper, as_theirs


class DeferredImage(Deferred, Image.Image):
    """A PIL image that is decoded when its pixels are first used."""

    def __init__(self, note: Note) -> None:
        Image.Image.__init__(self)
        del self._size, self.info  # Until they are asked for.
        self._mode = "RGB" if note.route.channels == 3 else "L"
        self._notes, self._file = (note,), note.file
        if scope := THREAD.scope:
            scope.add(self)

    def __getattr__(self, name: str) -> Any:
        if name == "_size":
            self._size = self._notes[0].size()
        elif name == "info":
            self.info = dict(self._file.header().info)
        else:
            raise AttributeError(f"'Image' object has no attribute {name!r}")
        return vars(self)[name]

    def _receive(self, images: NDArray[Any]) -> None:
        decoded = as_theirs(images[0], Wrapper.PIL)
        self._im, self._size, self.readonly, self._notes = decoded.im, decoded.size, decoded.readonly, ()

    def _remade(self) -> tuple[Any, ...]:
        return _with_info, (self._notes[0], vars(self).get("info"))

    @property
    def im(self) -> Any:
        self._decode()
        return super().im

    @im.setter
    def im(self, pixels: Any) -> None:
        self._im, self._size, self._notes = pixels, pixels.size, ()

    def load(self) -> Any:
        self._decode()
        return super().load()

    def close(self) -> None:
        self._notes = ()
        super().close()

    def copy(self) -> Image.Image:
        return _with_info(self._notes[0], vars(self).get("info")) if self._notes else super().copy()

    __copy__ = copy

    def convert(self, mode: str | None = None, *arguments: Any, **keywords: Any) -> Image.Image:
        if mode == self.mode and not arguments and not keywords:
            return self.copy()
        return super().convert(mode, *arguments, **keywords)

    def plain(self) -> Image.Image:
        """The same pixels in an image of Pillow's own class."""
        image = self._new(self.im)
        image.readonly = self.readonly
        return image

    def __eq__(self, other: object) -> bool:
        return self.plain() == (other.plain() if isinstance(other, DeferredImage) else other)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Image.Image, (), self.plain().__getstate__()


def _with_info(note: Note, info: dict[Any, Any] | None) -> DeferredImage:
    """The Dataset's code may have changed `info`, if it has asked for it."""
    image = DeferredImage(note)
    if info is not None:
        image.info = info.copy()
    return image
