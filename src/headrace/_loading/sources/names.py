"""Which names in a folder or an archive are images. How to decode one is told from its content."""

IMAGE_EXTENSIONS = frozenset(
    {
        "avif",
        "bmp",
        "gif",
        "jfif",
        "jpe",
        "jpeg",
        "jpg",
        "pbm",
        "pgm",
        "png",
        "pnm",
        "ppm",
        "tif",
        "tiff",
        "webp",
    }
)

_ARCHIVE_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def is_archive(name: str) -> bool:
    return name.lower().endswith(_ARCHIVE_ENDINGS)


def is_image(name: str) -> bool:
    _, dot, extension = name.rpartition(".")
    return bool(dot) and extension.lower() in IMAGE_EXTENSIONS


def is_hidden(part: str) -> bool:
    """Whether one part of a path is what a system or tool leaves behind, such as `._cat.jpg`."""
    return part.startswith(".") or part == "__MACOSX"
