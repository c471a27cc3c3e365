"""Which names in a folder or an archive are samples. How to decode one is told from its content."""

import re
import sys
from dataclasses import dataclass

_ARCHIVE_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DELIMITED_ENDINGS = tuple(
    f".{kind}{packing}" for kind in ("csv", "tsv") for packing in ("", ".gz", ".bz2", ".xz", ".zst")
)

# The C locale has no spelling for the names that tables and zips state, and disks hold them in UTF-8.
_PATH_ENCODING = "utf-8" if sys.getfilesystemencoding() == "ascii" else sys.getfilesystemencoding()


class NoneFoundError(ValueError):
    """The source has nothing of the medium that was looked for, and so may be of the other."""


class NoMatchError(NoneFoundError, FileNotFoundError):
    """The same of a pattern."""


@dataclass(frozen=True)
class Medium:
    """The kind of file that a loader decodes."""

    noun: str
    field: str
    """The field that holds what was decoded."""
    extensions: frozenset[str]
    undecodable: frozenset[str] = frozenset()
    """Extensions of files that are of this kind too, but that nothing here can decode."""

    def matches(self, name: str) -> bool:
        _, dot, extension = name.rpartition(".")
        return bool(dot) and extension.lower() in self.extensions

    def none_in(self, place: object, ending: str | None = None) -> NoneFoundError:
        endings = ending if ending and ending != "*" else ", ".join(sorted(self.extensions))
        return NoneFoundError(f"{place} holds no {self.noun}s: no file ends in {endings}")


IMAGES = Medium(
    "image",
    "image",
    frozenset(
        {"jfif", "jif", "jpe", "jpeg", "jpg", "mpo", "png", "apng", "webp", "avif", "heic", "heif", "hif"}
    )
    | {"bmp", "dib", "gif", "tif", "tiff", "jp2", "j2k", "j2c", "jpf", "jpx", "pcx", "qoi", "tga"}
    | {"pbm", "pgm", "pnm", "ppm"},
    frozenset({"arw", "cr2", "cr3", "dcm", "dng", "exr", "jxl", "nef", "orf", "raf", "rw2"}),
)


VIDEOS = Medium(
    "video",
    "clip",
    frozenset({"mp4", "m4v", "mov", "3gp", "mkv", "webm", "avi", "ts", "mts", "m2ts", "mpg", "mpeg", "flv"}),
    frozenset({"asf", "mxf", "ogv", "rm", "rmvb", "vob", "wmv"}),
)


def path_bytes(path: str) -> bytes:
    """As `os.fsencode`, except that it works in the C locale too."""
    return path.encode(_PATH_ENCODING, "surrogateescape")


def archive_stem(path: str) -> str:
    """`cats` for `/data/cats.tar.gz`."""
    return re.sub(r"(?i)\.(tar(\.\w+)?|tgz|zip)$", "", path.rpartition("/")[2])


def is_archive(name: str) -> bool:
    return name.lower().endswith(_ARCHIVE_ENDINGS)


def is_parquet(name: str) -> bool:
    return name.lower().endswith((".parquet", ".pq"))


def is_delimited(name: str) -> bool:
    return name.lower().endswith(_DELIMITED_ENDINGS)


def is_hidden(part: str) -> bool:
    """Whether one part of a path is what a system or tool leaves behind, such as `._cat.jpg`."""
    return part.startswith(".") or part == "__MACOSX"
