"""Chooses the pictures to race on, and leaves out the files that would stop a contender."""

import errno
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

from PIL import Image

from headrace._machine import usable_cores
from headrace._suites.loader.data.dataset import ALPHA_WEBP, CMYK_JPEG, JPEG
from headrace._suites.loader.data.sources import File

# ImageNet has a PNG and some CMYK files among its JPEGs. A few strays should not cost a contender its row.
_MOSTLY_JPEG = 0.9
_BROKEN = "unreadable"
_DEEP = "deep grey or float"  # The rivals clip these to white, so no two contenders would do the same work.
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


@dataclass(frozen=True)
class Picture:
    file: File
    format: str
    """Told by content, not by name."""
    mode: str = ""
    pixels: int = 0
    nbytes: int = 0
    shorter_side: int = 0


def choose(
    files: Iterator[File], samples: int, progress: Callable[[str], None]
) -> tuple[list[Picture], list[Picture]]:
    """The first `samples` usable pictures, or all there are, and those passed over on the way.

    Each is read to its end, which also puts it into the page cache for all contenders alike.
    """
    seen: list[Picture] = []
    usable: list[Picture] = []
    with ThreadPoolExecutor(usable_cores()) as pool:
        while len(usable) < samples and (more := list(islice(files, samples - len(usable)))):
            for picture in pool.map(_inspect, more):
                seen.append(picture)
                progress("checking the images")
            readable = [picture for picture in seen if picture.format not in (_BROKEN, _DEEP)]
            plain = [picture for picture in readable if picture.format == JPEG]
            usable = plain if len(plain) >= _MOSTLY_JPEG * len(readable) else readable
    formats = {picture.format for picture in usable}
    return usable[:samples], [picture for picture in seen if picture.format not in formats]


def _inspect(file: File) -> Picture:
    try:
        with Image.open(file.path) as image:
            pixels, nbytes = image.width * image.height, file.path.stat().st_size
            picture = Picture(file, _format(image), image.mode, pixels, nbytes, min(image.size))
            image.draft(None, (1, 1))  # A JPEG is still walked to its end, but at an eighth of its size.
            image.load()
    except Exception as error:  # Pillow's decoders raise errors of many kinds on a damaged file.
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno in _SHORTAGES):
            raise
        return Picture(file, _BROKEN)
    return picture


def _format(image: Image.Image) -> str:
    if image.format in ("JPEG", "MPO"):  # Cameras write MPO: a JPEG with previews appended.
        return CMYK_JPEG if image.mode == "CMYK" else JPEG
    if image.mode.startswith(("I", "F")):
        return _DEEP
    if getattr(image, "is_animated", False):
        return f"animated {image.format}"
    if (image.format, image.mode) == ("WEBP", "RGBA"):
        return ALPHA_WEBP
    if any(";16" in str(tile[3]) for tile in getattr(image, "tile", ())):
        return f"16-bit {image.format}"
    return str(image.format)
