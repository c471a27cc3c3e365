"""Sorts the files of one listing into samples, their members, and the rest."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import numpy as np

from headrace._loading.errors import Content, Failure, SampleError
from headrace._loading.samples.columns import Rows
from headrace._loading.samples.files import place_of
from headrace._loading.samples.listings.listing import MAX_LABEL_BYTES, Listing
from headrace._loading.samples.rules.grouping import Choices, Endings, Rules, group_key
from headrace._loading.samples.rules.name_parts import NameParts

_LABEL = re.compile(r"\s*[-+]?[0-9]{1,18}\s*")


@dataclass
class Pairs:
    """Files that belong to samples. Both are places in the listing, and a sample is known by its image."""

    images: list[int] = field(default_factory=list)
    files: list[int] = field(default_factory=list)

    def add(self, images: list[int], files: list[int]) -> None:
        self.images += images
        self.files += files


@dataclass
class Sorted:
    """Its numbers are places in the listing, in no particular order."""

    images: list[int] = field(default_factory=list)
    ending_lengths: list[int] = field(default_factory=list)
    """For each image, how much of its name follows its key."""
    endings: set[str] = field(default_factory=set)
    """Those of the images."""
    members: defaultdict[str, Pairs] = field(default_factory=lambda: defaultdict(Pairs))
    labels: Pairs = field(default_factory=Pairs)
    bad: dict[int, str] = field(default_factory=dict)
    """Files that should have been samples, with the cause."""
    rival_images: set[str] = field(default_factory=set)
    rival_labels: set[str] = field(default_factory=set)


def sort_files(listing: Listing, parts: NameParts, choices: Choices) -> Sorted:
    if listing.is_selection:
        return _selected(listing.names, choices)
    kinds, rules = _groups(listing.names, parts), Rules(choices)
    rules.learn({endings: len(files[0]) for endings, files in kinds.items()})
    found, lone_labels = Sorted(rival_images=rules.rival_images, rival_labels=rules.rival_labels), []
    for endings, files in kinds.items():
        if not (records := rules.records(endings)) and "cls" in endings:
            lone_labels += files[endings.index("cls")]
        for record in records:
            images = files[record.image]
            if record.problem:
                found.bad |= dict.fromkeys(images, record.problem)
                continue
            ending = endings[record.image][len(record.stem) :]
            found.images += images
            found.ending_lengths += [len(ending) + 1] * len(images)
            found.endings.add(ending.lower())
            for ending, place in record.members:
                found.members[ending].add(images, files[place])
            for place in record.labels:
                found.labels.add(images, files[place])
    if found.labels.images and not listing.damage:
        cause = f"it is a label, and its sample has no {choices.medium.noun}"
        found.bad |= dict.fromkeys(lone_labels, cause)
    return found


def problem_at(listing: Listing, place: int, cause: str) -> SampleError:
    return SampleError(*place_of(listing.container, listing.names[place], listing.extents[place]), cause)


@lru_cache(maxsize=1 << 15)
def parse_label(content: Content | None) -> int | Failure:
    """From a .cls member. None stands for one that is too long to have been read."""
    if isinstance(content, Failure):
        return Failure(f"its .cls member cannot be read: {content.cause}")
    if content is None or len(content) > MAX_LABEL_BYTES:
        return Failure("its .cls member is too long for a class number")
    text = content.decode(json.detect_encoding(content), errors="replace")
    return (
        int(text)
        if _LABEL.fullmatch(text)
        else Failure(f"its .cls member holds {text!r}, not a class number")
    )


def _groups(names: Sequence[str], parts: NameParts) -> dict[Endings, list[list[int]]]:
    """For each kind of group, a list for each of its endings: the places of that file in all such groups."""
    group_of, ending_of = parts.key, parts.ending
    endings = {at: names[at][len(group_key(names[at])) + 1 :] for at in _distinct(ending_of)}
    by_group = np.argsort(group_of, kind="stable")
    sizes = np.bincount(group_of)[group_of[by_group]]
    kinds = {}
    for size in _distinct(sizes):
        groups = by_group[sizes == size].reshape(-1, size)
        groups = groups[np.lexsort(ending_of[groups].T)]
        firsts = np.flatnonzero(np.diff(ending_of[groups], axis=0, prepend=-1).any(axis=1))
        columns, bounds = groups.T.tolist(), pairwise([*firsts.tolist(), len(groups)])
        for kind, (first, stop) in zip(ending_of[groups[firsts]].tolist(), bounds, strict=True):
            kinds[tuple(map(endings.__getitem__, kind))] = [column[first:stop] for column in columns]
    return kinds


def _distinct(numbers: Rows) -> list[int]:
    """Not `np.unique`, whose C++ aborts the process if Python exits while a daemon thread is in it."""
    return list(np.flatnonzero(np.bincount(numbers)).tolist())


def _selected(names: Sequence[str], choices: Choices) -> Sorted:
    """Each file that the user has chosen is a sample, unless it is asked for as a member."""
    asked = tuple(f".{ending}" for ending in choices.members)
    images = [place for place, name in enumerate(names) if not name.lower().endswith(asked)]
    images = images or list(range(len(names)))
    endings = {names[place].rpartition(".")[2].lower() for place in images}
    return Sorted(images, [0] * len(images), endings)
