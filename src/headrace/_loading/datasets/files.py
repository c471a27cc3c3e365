"""`open_image`, and the file behind the image that it returns."""

import io
import os
import stat
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from numpy.typing import NDArray
from PIL import Image

from headrace._loading.datasets.decoding import Source, decode_now
from headrace._loading.datasets.errors import BadImageError, MissingImageError
from headrace._loading.datasets.handlers import catching_caller
from headrace._loading.errors import cause_of
from headrace._loading.pixels.heif import is_heif, open_heif
from headrace._loading.transforms.deferred.notes import Header, Note
from headrace._loading.transforms.deferred.pictures import DeferredImage
from headrace._loading.transforms.deferred.routes import AS_DECODED
from headrace._loading.transforms.deferred.scope import THREAD

_SETTLED_SECONDS = 2.0  # Some file systems keep times no finer.
_START_BYTES = 64
_TENSORS = "headrace._loading.transforms.deferred.tensors"


class ImageFile(Source):
    _header: Header | None = None

    def header(self) -> Header:
        if self._header is None:
            try:
                self._header = self._read_header()
            except Exception:  # Decoding names the cause.
                height, width = decode_now([Note(self, AS_DECODED, ())]).shape[1:3]
                self._header = Header((width, height), {})
        return self._header

    def _read_header(self) -> Header:
        with io.BytesIO(self.content) if self.content is not None else Path(self.path).open("rb") as file:
            start = file.read(_START_BYTES)
            with open_heif(start + file.read()) if is_heif(start) else Image.open(file) as image:
                image.info.pop("transparency", None)
                return Header(image.size, image.info)

    def decode_now(self, notes: Sequence[Note]) -> NDArray[Any]:
        return decode_now(notes)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImageFile, (self.name, self.path, self.content)


def open_image(source: str | os.PathLike[str] | bytes | IO[bytes] | Mapping[str, Any]) -> Image.Image:
    """Takes the place of `Image.open(source).convert("RGB")` in a Dataset.

    The result is a PIL image that is decoded when its pixels are first used. Under `DataLoader`, steps from
    `headrace.transforms` and `T.convert` use none: they leave the work to the native threads.
    Within a `try` that would catch a bad file's error it is decoded at once, to raise the error there.

    The file must stay in place until its batch is decoded, unless it has just been written: such a file may
    be temporary, and is read at once. Telling them apart takes a `stat` call. On slow storage, hide those
    calls with more `num_workers`, and keep `threads` at your cores.

    Args:
        source: A path, a file's bytes, an open binary file, or an undecoded image from Hugging Face.
    """
    image = open_deferred(source)
    if catching_caller(sys._getframe(1)):
        image.load()
    return image


def open_deferred(source: Any) -> Image.Image:
    """As `open_image`, whoever may catch its errors."""
    if _TENSORS not in sys.modules and "torch.utils.data" in sys.modules:
        import_module(_TENSORS)  # Lets PyTorch's own collation take such images.
    return DeferredImage(Note(_file_of(source), AS_DECODED, ()))


def open_listed(path: str | os.PathLike[str]) -> Image.Image:
    """As `open_deferred`, for a file that stays where it is. It does not ask the file system."""
    return DeferredImage(Note(_on_disk(os.fspath(path)), AS_DECODED, ()))


def _file_of(source: Any) -> ImageFile:
    if isinstance(source, str | os.PathLike):
        return _at_path(os.fsdecode(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return ImageFile(None, "", bytes(source))
    if isinstance(source, Mapping) and source.get("bytes") is not None:
        return ImageFile(source.get("path"), "", bytes(source["bytes"]))
    if isinstance(source, Mapping) and source.get("path") is not None:
        return _file_of(source["path"])
    if hasattr(source, "read") and isinstance(content := source.read(), bytes):
        name = getattr(source, "name", None)
        return ImageFile(name if isinstance(name, str) else None, "", content)
    remedy = "; for a Hugging Face data set, cast its column to datasets.Image(decode=False)"
    raise TypeError(
        f"open_image takes a path, bytes or a binary file, not a {type(source).__name__}"
        f"{remedy if isinstance(source, Image.Image) else ''}"
    )


def _at_path(name: str) -> ImageFile:
    """A file that was just written may be a temporary one, which is gone or another when its batch is due."""
    file, scope = _on_disk(name), THREAD.scope
    try:
        if scope:
            status = os.stat(file.path)  # noqa: PTH116 (A Path would cost more than the call.)
            if stat.S_ISREG(status.st_mode) and status.st_ctime < scope.began - _SETTLED_SECONDS:
                return file
        file.content = Path(file.path).read_bytes()
    except OSError as error:
        kind = MissingImageError if isinstance(error, FileNotFoundError) else BadImageError
        raise kind(name, cause_of(error)) from None
    return file


def _on_disk(name: str) -> ImageFile:
    return ImageFile(name, name if name.startswith(os.sep) else f"{os.getcwd()}{os.sep}{name}", None)  # noqa: PTH109
