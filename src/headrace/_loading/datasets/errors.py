"""The errors for a Dataset's bad images. They are also what Pillow raises, which the Dataset may catch."""

from typing import Any

from PIL import UnidentifiedImageError

from headrace._loading.errors import SampleError


class BadImageError(SampleError, UnidentifiedImageError):
    def __init__(self, path: str, cause: str) -> None:
        OSError.__init__(self, f"{path}: {cause}")
        self.path, self.member, self.cause = path, None, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.cause), vars(self)


class MissingImageError(BadImageError, FileNotFoundError):
    pass
