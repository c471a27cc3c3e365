"""Lists the files behind `--data`: generated pictures, a folder, tars, Parquet files or a URL."""

import io
import random
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from PIL import Image

import headrace as hr
from headrace._suites.loader.data import WHAT_TO_GIVE, synthetic

_SYNTHETIC_CLASSES = 100
_FIELDS = ("key", "label", "encoded")
_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


@dataclass(frozen=True)
class File:
    name: str
    """What the user knows it as."""
    path: Path
    label: int


def list_files(run: hr.Preparation, data: Path | str | None, samples: int, scratch: Path) -> list[File]:
    """Every candidate for the race. Whatever has to be written for this run alone goes into `scratch`."""
    if data is None:
        return _generate(run, min(samples, synthetic.DISTINCT_PICTURES), scratch)
    run.progress(f"listing {data}")
    if isinstance(data, str) or data.suffix == ".parquet" or any(data.glob("*.parquet")):
        return _stream(run, data, samples, scratch)
    archives = sorted(p for e in _TAR_ENDINGS for p in data.glob(f"[!.]*{e}")) if data.is_dir() else [data]
    if data.is_dir():
        files = _list_folder(data)
        if not archives or files[0].path.exists():  # Otherwise the Loader has listed the tars' members.
            return files
    files = _unpack(run, archives, 2 * samples, scratch)  # With some to spare for those that are left out.
    if not files:
        raise ValueError(f"--data {data}: no images in it; {WHAT_TO_GIVE}")
    run.note(f"Images were unpacked from {data.name} first, so that every contender reads the same files.")
    return files


def _generate(run: hr.Preparation, count: int, scratch: Path) -> list[File]:
    try:
        paths = synthetic.generate(synthetic.cache_folder(), count, run.progress)
    except OSError as error:
        run.note(f"The synthetic photos could not be cached ({error}); set XDG_CACHE_HOME to keep them.")
        paths = synthetic.generate(scratch, count, run.progress)
    return [File(str(path), path, number % _SYNTHETIC_CLASSES) for number, path in enumerate(paths)]


def _list_folder(folder: Path) -> list[File]:
    """Through the Loader, so that the race and it agree on what a sample is."""
    try:
        with hr.Loader(folder, fields=("key", "label"), batch_size=4096, world_size=1) as listing:
            return [
                File(key, folder / key, int(label))
                for keys, labels in listing
                for key, label in zip(keys, labels, strict=True)
            ]
    except hr.SampleError as error:
        raise ValueError(f"--data {error.path}: {error.cause}") from None


def _stream(run: hr.Preparation, data: Path | str, wanted: int, scratch: Path) -> list[File]:
    """The start of a shuffled epoch, so that only a small part of a large data set is fetched."""
    files: list[File] = []
    try:
        with hr.Loader(data, fields=_FIELDS, batch_size=1, shuffle=True, world_size=1) as loader:
            for [key], [label], [content] in islice(loader, wanted):
                path = scratch / f"member-{len(files)}{_suffix_of(content)}"
                path.write_bytes(content)
                files.append(File(key, path, int(label)))
                run.progress(f"copying from {data}")
    except hr.SampleError as error:
        raise ValueError(f"--data {error.path}: {error.cause}") from None
    except (OSError, ImportError) as error:
        raise ValueError(f"--data {error}") from None
    run.note(f"Images were copied from {data} first: every contender reads the same local files.")
    return files


def _unpack(run: hr.Preparation, archives: list[Path], wanted: int, scratch: Path) -> list[File]:
    """A seeded choice of members. They become numbered files, so no name in a tar is ever used as a path."""
    rng = random.Random(0)
    files: list[File] = []
    labels: dict[str | int, int] = {}
    for archive in rng.sample(archives, len(archives)):
        if len(files) == wanted:
            break
        for key, label, content in _choose_members(run, archive, wanted - len(files), rng):
            path = scratch / f"member-{len(files)}{_suffix_of(content)}"
            path.write_bytes(content)
            files.append(File(key, path, labels.setdefault(label, len(labels))))
    return files


def _choose_members(
    run: hr.Preparation, archive: Path, wanted: int, rng: random.Random
) -> Iterator[tuple[str, str | int, bytes]]:
    """Through the Loader too. Gives each sample's key, its class's name or number, and its file."""
    run.progress(f"listing {archive.name}")
    refusal = ValueError(f"--data {archive}: neither a folder nor a whole tar; {WHAT_TO_GIVE}")
    try:
        with tarfile.open(archive) as tar:
            plain = isinstance(tar.fileobj, io.BufferedReader)
        loader = hr.Loader(archive, fields=_FIELDS, batch_size=1, shuffle=plain, world_size=1)
    except (hr.SampleError, tarfile.TarError, EOFError, zlib.error):
        raise refusal from None
    except ValueError:
        return  # It has no images, but another may.
    with loader:
        classes, count = loader.classes, min(wanted, len(loader))
        # A compressed tar is only shuffled within a buffer, which would favour its first classes.
        chosen = set(range(count) if plain else rng.sample(range(len(loader)), count))
        for number, ([key], [label], [content]) in enumerate(islice(loader, max(chosen) + 1)):
            if number in chosen:
                yield key, classes[label] if classes and label >= 0 else int(label), content
            run.progress(f"unpacking {archive.name}")


def _suffix_of(content: bytes) -> str:
    """A WebDataset key has none. What Pillow cannot read is left out later, whatever its name."""
    try:
        with Image.open(io.BytesIO(content)) as image:
            return f".{image.format}".lower()
    except Exception:  # Pillow's plug-ins raise many types for damaged files.
        return ".jpg"
