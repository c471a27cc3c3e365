"""Which members of a tar make a sample. The rules are the same for a whole tar and a part of a stream."""

import json
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from headrace._loading.paths.names import Medium
from headrace._loading.samples.old_catalog import NO_LABEL
from headrace._loading.samples.tar_contents import MAX_LABEL_BYTES

Place = TypeVar("Place")
Named = list[tuple[str, Place]]

_LABEL = re.compile(r"\s*[-+]?[0-9]{1,18}\s*")


class Sample(NamedTuple, Generic[Place]):
    name: str
    place: Place
    labels: list[Place]
    """Its .cls members, which must agree."""
    members: dict[str, Place]
    """By extension."""


class Samples(Generic[Place]):
    def __init__(
        self, files: Named[Place], extensions: Sequence[str], medium: Medium, needs_images: bool
    ) -> None:
        self._labels = _by_stem(files, "cls")
        self._wanted = {extension: _by_stem(files, extension) for extension in extensions}
        self._samples, has_records = _samples(files, self._wanted, medium, needs_images)
        self.has_labels = bool(self._labels)
        self.is_webdataset = has_records or self.has_labels

    def __len__(self) -> int:
        return len(self._samples)

    def __iter__(self) -> Iterator[Sample[Place]]:
        """A name comes more than once where shards were joined, and then each copy has its own members."""
        copies, seen = Counter(name for name, _ in self._samples), Counter[str]()
        for name, place in self._samples:
            copy, labels = seen[name], _companions(self._labels, name)
            seen[name] += 1
            members = {
                extension: found[copy if len(found) == copies[name] else -1]
                for extension, by_stem in self._wanted.items()
                if (found := _companions(by_stem, name))
            }
            yield Sample(name, place, [labels[copy]] if len(labels) == copies[name] else labels, members)


def label_of(contents: list[tuple[bytes, int]]) -> int:
    """From the start and the size of each of a sample's .cls members. Raises ValueError."""
    labels = {_parse_label(*content) for content in contents}
    if len(labels) > 1:
        raise ValueError(f"it has {len(contents)} .cls members that disagree")
    return labels.pop() if labels else NO_LABEL


def _parse_label(raw: bytes, size: int) -> int:
    if size < 19 and raw.isdigit():
        return int(raw)
    text = raw.decode(json.detect_encoding(raw), errors="replace")
    if size > MAX_LABEL_BYTES or not _LABEL.fullmatch(text):
        raise ValueError(f"its .cls member holds {text!r}, not a class number")
    return int(text)


def _by_stem(files: Named[Place], extension: str) -> dict[str, list[Place]]:
    ending, found = f".{extension}", defaultdict(list)
    for name, place in files:
        if name.lower().endswith(ending):
            found[name[: -len(ending)]].append(place)
    return found


def _companions(by_stem: dict[str, list[Place]], name: str) -> list[Place]:
    return (by_stem and (by_stem.get(_stem(name)) or by_stem.get(webdataset_key(name)))) or []


def _samples(
    files: Named[Place], wanted: dict[str, dict[str, list[Place]]], medium: Medium, needs_images: bool
) -> tuple[Named[Place], bool]:
    """The member that stands for each sample, and whether samples are WebDataset's records of several."""
    images = [(name, place) for name, place in files if medium.matches(name)]
    if not images and not needs_images:
        first: dict[str, str] = {}
        return [
            (f"{key}.{name.rpartition('.')[2]}", place)
            for name, place in files
            if (key := webdataset_key(name)) != name and first.setdefault(key, name) == name
        ], True
    # Images with other members of the same stem are records. Without any, the tar is a packed folder.
    records = {_stem(name) for name, _ in images} & {
        _stem(name) for name, _ in files if not medium.matches(name)
    }
    for extension, by_stem in wanted.items():
        others = (_stem(name) for name, _ in images if not name.lower().endswith(f".{extension}"))
        records.update(stem for stem in others if stem in by_stem)
    return _one_image_per_record(images, records) if records else images, bool(records)


def _one_image_per_record(images: Named[Place], records: set[str]) -> Named[Place]:
    """Beside `7.jpg` and `7.json`, `7.png` and `7.mask.png` are further fields and not samples."""
    chosen: dict[str, str] = {}
    return [
        (name, place)
        for name, place in images
        if (
            chosen.setdefault(_stem(name), name) == name
            if _stem(name) in records
            else webdataset_key(name) not in records
        )
    ]


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def webdataset_key(name: str) -> str:
    folder, slash, base = name.rpartition("/")
    return folder + slash + base.partition(".")[0]
