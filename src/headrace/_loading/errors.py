"""The error for a sample that cannot be loaded, and what `on_error` does with it."""

import errno

_SHORTAGES = (errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.ENOBUFS)


class SampleError(Exception):
    """A sample that could not be read or decoded.

    Attributes:
        path: The image file, or the archive that holds it.
        member: Its name within the archive, else None.
        cause: What is wrong with it.
    """

    def __init__(self, path: str, member: str | None, cause: str) -> None:
        super().__init__(path, member, cause)
        self.path = path
        self.member = member
        self.cause = cause

    def __str__(self) -> str:
        place = self.path if self.member is None else f"{self.path}: {self.member}"
        return f'{place}: {self.cause}; on_error="skip" leaves it out'


def is_shortage(error: BaseException) -> bool:
    """Whether the process ran out of memory or descriptors. That says nothing about the data being read."""
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno in _SHORTAGES)


def unreadable(path: object, error: OSError) -> SampleError:
    """The bad sample that `error` shows. Raises `error` itself if the data is not to blame."""
    if is_shortage(error):
        raise error
    return SampleError(str(path), None, error.strerror or str(error))


class DamageError(Exception):
    """A file, or part of one, is not what its format demands. `on_error` decides what follows."""


class BadSamples:
    """Raises each, or remembers each file or member once."""

    def __init__(self, on_error: str) -> None:
        if on_error not in ("raise", "skip"):
            raise ValueError(f'on_error must be "raise" or "skip", not {on_error!r}')
        self._skip = on_error == "skip"
        self._errors: dict[tuple[str, str | None], SampleError] = {}

    def report(self, error: SampleError) -> None:
        if not self._skip:
            raise error
        self._errors[error.path, error.member] = error

    def listed(self) -> list[SampleError]:
        return list(self._errors.values())

    def nothing_loaded(self) -> ValueError:
        if not self._errors:
            return ValueError("the source holds no samples")
        example = self.listed()[-1]
        return ValueError(f"no sample of this epoch could be loaded; {example.path}: {example.cause}")
