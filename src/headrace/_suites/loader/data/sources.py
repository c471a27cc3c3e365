"""The files behind `--data`. What a source holds is for `hr.scan` and `hr.Loader` to say."""

import io
import random
import warnings
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import headrace as hr
from headrace._suites.loader.data import Synthetic, synthetic
from headrace._suites.loader.data.early_check import scan_error

_SYNTHETIC_CLASSES = 100
_FIELDS = ("index", "key", "encoded")
_LEAST_TO_SPARE = 16
_NO_LABEL = -1


@dataclass(frozen=True)
class File:
    name: str
    """What the user knows it as."""
    path: Path
    label: int


def candidates(
    run: hr.Preparation, data: Path | str | None, samples: int, scratch: Path, kind: Synthetic | None = None
) -> Generator[File, None, None]:
    """All files in a seeded random order. They are fetched as they are asked for, into `scratch`."""
    if data is None:
        files = _generate(run, samples, scratch, kind)
        yield from random.Random(0).sample(files, len(files))
        return
    run.progress(f"listing {data}")
    store = _Store(run, data, scratch)
    try:
        yield from (
            _streamed(run, data, store) if isinstance(data, str) else _scanned(run, data, samples, store)
        )
    except hr.SampleError as error:
        raise ValueError(f"--data {error.path}: {error.cause}") from None
    except (ValueError, FileNotFoundError, ImportError) as error:
        raise scan_error(error) from None
    except OSError as error:
        if isinstance(data, Path):
            raise
        raise ValueError(f"--data {error}") from None


def _generate(run: hr.Preparation, count: int, scratch: Path, kind: Synthetic | None) -> list[File]:
    try:
        paths = synthetic.generate(synthetic.cache_folder(kind), count, run.progress, kind)
    except OSError as error:
        run.note(f"The synthetic photos could not be cached ({error}); set XDG_CACHE_HOME to keep them.")
        paths = synthetic.generate(scratch / f"synthetic-{kind}", count, run.progress, kind)
    return [File(str(path), path, number % _SYNTHETIC_CLASSES) for number, path in enumerate(paths)]


class _Store:
    """Gives each sample a file: its own where that lies loose, else a numbered copy."""

    def __init__(self, run: hr.Preparation, data: Path | str, scratch: Path) -> None:
        self._run, self._data, self._scratch, self._copies = run, data, scratch, 0
        self._folder = None if isinstance(data, str) else data if data.is_dir() else data.parent
        self.nowhere = scratch / "unreadable"
        """The path of a sample that could not be read."""

    def path_of(self, key: str, content: bytes) -> Path:
        self._run.progress(f"reading {self._data}")
        if self._folder and _holds(self._folder / key, content):
            return self._folder / key
        if not self._copies:
            self._run.note(f"Images were copied from {self._data} first: all contenders read the same files.")
        self._copies += 1
        path = self._scratch / f"member-{self._copies}{_suffix_of(content)}"
        path.write_bytes(content)
        return path


def _scanned(run: hr.Preparation, data: Path, wanted: int, store: _Store) -> Iterator[File]:
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as warned:
        samples = hr.scan(data, medium="image")
    for warning in warned:
        run.note(f"The scan of {data.name} {warning.message}.")
    labels = _classes(run, samples)
    order = random.Random(0).sample(range(len(samples)), len(samples))
    step = wanted + max(wanted // 8, _LEAST_TO_SPARE)  # So that a compressed tar is rarely read again.
    for start in range(0, max(len(order), 1), step):
        rows = order[start : start + step]
        ascending = sorted(rows)
        chosen, paths = samples[ascending], {}
        with _loader(chosen, fields=_FIELDS) as loader:
            if not start:
                _note_damage(run, loader.errors)
            for [index], [key], [content] in _batches(loader):
                paths[ascending[index]] = store.path_of(key, content)
        keys = dict(zip(ascending, chosen.keys, strict=True))
        yield from (File(keys[row], paths.get(row, store.nowhere), int(labels[row])) for row in rows)


def _streamed(run: hr.Preparation, url: str, store: _Store) -> Iterator[File]:
    """A shuffled epoch. Unlike a scan, that fetches only a small part of many remote tars."""
    with _loader(url, fields=("key", "label", "encoded"), shuffle=True) as loader:
        try:
            for [key], labels, [content] in loader:
                yield File(
                    key, store.path_of(key, content), int(labels[0]) if _are_classes(labels) else _NO_LABEL
                )
        finally:
            _note_damage(run, loader.errors)


def _loader(source: hr.Samples | str, **options: Any) -> hr.Loader:
    return hr.Loader(source, batch_size=1, on_error="skip", rank=0, world_size=1, **options)


def _batches(loader: hr.Loader) -> Iterator[Any]:
    try:
        yield from loader
    except ValueError:
        if loader.stats().skipped < len(loader):  # Else it says only that none could be read.
            raise


def _classes(run: hr.Preparation, samples: hr.Samples) -> Any:
    """The rivals take one whole number a sample. Other labels would not change anybody's speed."""
    try:
        if (labels := samples.labels) is not None and _are_classes(labels):
            return labels
        if labels is not None:
            run.note("The labels are no classes, so all contenders race without them.")
    except ValueError as question:
        run.note(f"All contenders race without labels: {str(question).partition(';')[0]}.")
    return np.full(len(samples), _NO_LABEL)


def _are_classes(labels: Any) -> bool:
    return bool(labels.ndim == 1 and labels.dtype.kind in "iub")


def _note_damage(run: hr.Preparation, errors: list[hr.SampleError]) -> None:
    if errors:
        example = ": ".join(filter(None, (errors[0].path, errors[0].member, errors[0].cause)))
        run.note(f"Left out as bad: {len(errors):,}, such as {example}. `headrace check` lists all.")


def _holds(path: Path, content: bytes) -> bool:
    """Whether it is that very image, and named as one. A key is often a file's name, but may be any text."""
    if path.suffix.lower() not in Image.registered_extensions():
        return False
    try:
        return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
    except (OSError, ValueError):
        return False


def _suffix_of(content: bytes) -> str:
    """A WebDataset key has none. What Pillow cannot read is left out later, whatever its name."""
    try:
        with Image.open(io.BytesIO(content)) as image:
            return f".{image.format}".lower()
    except Exception:  # Pillow's plug-ins raise many types for damaged files.
        return ".jpg"
