"""The errors for samples and sources that cannot be loaded, and what `on_error` does with a sample's."""

import errno
from typing import NamedTuple

_SHORTAGES = (errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.ENOBUFS)
# Other errors of the system, such as those of a mount that has gone, would hit good files too.
_FAULTS_OF_A_FILE = (
    *(errno.EACCES, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG),
    *(errno.ENOENT, errno.ENOTDIR, errno.ENXIO, errno.EPERM),
)


class SampleError(Exception):
    """A sample that could not be read or decoded.

    Attributes:
        path: The image file, or the archive that holds it.
        member: Its name within the archive, else None.
        cause: What is wrong with it.

    **What is bad.** A sample never turns into zeros.

    - A JPEG whose data stops short is bad, even where Pillow would fill it with grey. So is a PNG that fails
      its checksums. `ImageFile.LOAD_TRUNCATED_IMAGES` applies to PNG and to what Pillow decodes, and under
      `hr.DataLoader` to every image.
    - JPEG, WebP and most video have no checksum, so overwritten bytes may still give a picture.
    - If only some samples have a label, the others are bad, unless `fields` leaves out `"label"`.
    - A damaged archive or an unreadable folder follows `on_error` when the loader is made. A cut-off tar
      keeps its whole samples, but a compressed tar with damaged data keeps none. In a remote tar, damage is
      found when the stream reaches it and counts as one bad sample, and links are bad.
    - If an archive is replaced while a loader reads it, its members are bad.

    **Skipping.** Under `drop_last`, later samples move up to fill a batch. No batch is empty. An epoch in
    which nothing loads raises `ValueError`, except on one of several ranks without repeats.
    """

    def __init__(self, path: str, member: str | None, cause: str) -> None:
        super().__init__(path, member, cause)
        self.path = path
        self.member = member
        self.cause = cause

    def __str__(self) -> str:
        place = self.path if self.member is None else f"{self.path}: {self.member}"
        return f'{place}: {self.cause}; on_error="skip" leaves it out'


class ArgumentNeededError(ValueError):
    """A source can be read only with another argument of `scan`, which the message names."""

    needs_argument = True
    """For the loader race, which imports nothing private of the loader."""


class RootNeededError(ArgumentNeededError, FileNotFoundError):
    """None of a table's paths exists, seen from where they were taken to start."""


class Failure(NamedTuple):
    """Stands in place of a file's content, and says what is wrong with the file."""

    cause: str


Content = bytes | Failure


def is_shortage(error: BaseException) -> bool:
    """Whether the process ran out of memory or descriptors. That says nothing about the data being read."""
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno in _SHORTAGES)


def raise_unless_bad_data(error: Exception) -> None:
    """Raises an error in reading again if the machine is to blame, since `on_error` must not hide that."""
    if is_shortage(error) or (isinstance(error, OSError) and error.errno not in (None, *_FAULTS_OF_A_FILE)):
        raise error


def cause_of(error: Exception) -> str:
    """What an error in reading says of the data."""
    raise_unless_bad_data(error)
    return getattr(error, "strerror", None) or str(error)


def unreadable(path: object, error: OSError) -> SampleError:
    return SampleError(str(path), None, cause_of(error))


ARCHIVE_CHANGED = "the archive changed after it was listed"
"""The native workers give the same cause."""


class RetryError(Exception):
    """The batch failed for a reason that has been put right, so its pass loads it again."""


class DamageError(Exception):
    """A file, or part of one, is not what its format demands. `on_error` decides what follows."""


class BadSamples:
    """Raises each, or remembers each file or member once."""

    def __init__(self, on_error: str) -> None:
        if on_error not in ("raise", "skip"):
            raise ValueError(f'on_error must be "raise" or "skip", not {on_error!r}')
        self.skip = on_error == "skip"
        self._errors: dict[tuple[str, str | None], SampleError] = {}

    def report(self, error: SampleError) -> None:
        if not self.skip:
            raise error
        self._errors[error.path, error.member] = error

    def listed(self) -> list[SampleError]:
        return list(self._errors.values())

    def nothing_loaded(self) -> ValueError:
        if not self._errors:
            return ValueError("the source holds no samples")
        example = self.listed()[-1]
        return ValueError(f"no sample of this epoch could be loaded; {example.path}: {example.cause}")
