"""The samples of one listing, packed into arrays so that the listing itself can go."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.errors import Content, Failure, SampleError
from headrace._loading.paths.names import IMAGES, VIDEOS, archive_stem
from headrace._loading.samples.catalog import PassedOver
from headrace._loading.samples.columns import Rows, numbered
from headrace._loading.samples.file_images import Members
from headrace._loading.samples.files import Archive, Bucket, FileList
from headrace._loading.samples.labels import NO_LABEL
from headrace._loading.samples.listings.entries import read_entries
from headrace._loading.samples.listings.listing import Listing
from headrace._loading.samples.request import Request
from headrace._loading.samples.rules.classes import Tree, folder_of
from headrace._loading.samples.rules.grouping import Choices
from headrace._loading.samples.rules.name_parts import NameParts
from headrace._loading.samples.rules.sorting import Pairs, Sorted, parse_label, problem_at, sort_files

_METADATA = re.compile(r"(^|/)metadata\.(csv|jsonl|parquet)$", re.IGNORECASE)


@dataclass(frozen=True)
class Portion:
    """Rows count from its own first sample."""

    files: FileList
    key_cuts: NDArray[np.uint16]
    beside: dict[str, Members]
    endings: set[str]
    """Those of its images."""
    tree: Tree
    folder_of: NDArray[np.intp]
    """For each sample, the place of its folder in `tree.pictures`."""
    stated_labels: NDArray[np.int64] | None
    """From .cls members. NO_LABEL where `label_faults` has the row, or where there is no such member."""
    label_faults: dict[int, str]
    metadata: list[tuple[str, bytes]]
    problems: list[SampleError]
    passed_over: list[PassedOver]
    rival_images: set[str]
    rival_labels: set[str]
    is_selection: bool

    @property
    def has_unlisted_members(self) -> bool:
        return self.is_selection and isinstance(self.files.containers[0], Bucket)


def portion_of(listing: Listing, choices: Choices, request: Request) -> Portion:
    names, parts = listing.names, NameParts.of(listing.names)
    found = sort_files(listing, parts, choices)
    bad = found.bad | {place: listing.unreadable[place] for place in listing.unreadable.keys() & found.images}
    problems = [*listing.damage, *(problem_at(listing, place, bad[place]) for place in sorted(bad))]
    order = np.argsort(images := np.array(found.images, np.intp))
    order = order[~np.isin(images[order], list(listing.unreadable))]
    images, row_of = images[order], np.full(len(names), -1)
    row_of[images] = np.arange(len(images))

    is_archive = isinstance(listing.container, Archive)
    is_webdataset = is_archive and (
        found.members or (not choices.needs_images and not _are_pictures(found, choices))
    )
    image_names = [names[place] for place in images.tolist()]
    firsts, codes = np.unique(parts.folder[images], return_inverse=True)
    folders = [folder_of(names[place]) for place in firsts.tolist()]
    rest = _rest(listing, found)
    labels, faults = _stated_labels(listing, found.labels, row_of, request)
    return Portion(
        FileList.within(listing.container, image_names, listing.extents[images]),
        np.array(found.ending_lengths, np.uint16)[order] * np.uint16(bool(is_webdataset)),
        {
            ending: members
            for ending, pairs in found.members.items()
            if request.others is None or ending in choices.members
            if (members := _members(listing, pairs, row_of))
        },
        found.endings,
        Tree(
            dict(zip(folders, np.bincount(codes).tolist(), strict=True)),
            {folder_of(names[place]) for place in rest},
            {f"{folder}/" for folder in listing.folders},
            archive_stem(listing.place) if is_archive else None,
        ),
        codes,
        labels,
        faults,
        _metadata(listing, rest, request),
        problems,
        _passed_over(names, found, rest, choices),
        found.rival_images,
        found.rival_labels,
        listing.is_selection,
    )


def _are_pictures(found: Sorted, choices: Choices) -> bool:
    return any(choices.medium.matches(f".{ending}") for ending in found.endings)


def _rest(listing: Listing, found: Sorted) -> list[int]:
    """The files that belong to no sample."""
    is_left = np.ones(len(listing.names), bool)
    for places in (found.images, list(found.bad), *(pairs.files for pairs in found.members.values())):
        is_left[places] = False
    return list(np.flatnonzero(is_left).tolist())


def _members(listing: Listing, pairs: Pairs, row_of: Rows) -> Members | None:
    rows, files = row_of[pairs.images], np.array(pairs.files, np.intp)
    order = np.argsort(rows)
    order = order[(rows[order] >= 0) & ~np.isin(files[order], list(listing.unreadable))]
    names = [listing.names[place] for place in files[order].tolist()]
    members = FileList.within(listing.container, names, listing.extents[files[order]])
    return Members(rows[order], members) if names else None


def _stated_labels(
    listing: Listing, pairs: Pairs, row_of: Rows, request: Request
) -> tuple[NDArray[np.int64] | None, dict[int, str]]:
    contents: list[Any]
    if pairs.files and listing.heads is not None:
        contents = [listing.heads[place] for place in pairs.files]
    elif pairs.files and request.needs_labels:
        contents = read_entries(listing, pairs.files, request.remote)
    else:
        return None, {}
    codes, distinct = numbered(contents)
    parsed = list(map(parse_label, distinct))
    numbers = np.array([NO_LABEL if isinstance(label, Failure) else label for label in parsed], np.int64)
    rows, values = row_of[pairs.images], numbers[codes]
    # The last place takes the labels of samples that have no row.
    labels = np.full(row_of.max() + 2, NO_LABEL, np.int64)
    labels[rows] = values
    faults = dict.fromkeys(rows[labels[rows] != values].tolist(), "it has .cls members that disagree")
    for at in np.flatnonzero(values == NO_LABEL).tolist():
        if isinstance(label := parsed[codes[at]], Failure):
            faults[int(rows[at])] = label.cause
    faults.pop(-1, None)
    labels[list(faults)] = NO_LABEL
    return labels[:-1], faults


def _metadata(listing: Listing, rest: list[int], request: Request) -> list[tuple[str, bytes]]:
    places = [place for place in rest if _METADATA.search(listing.names[place])]
    contents: list[Content] = read_entries(listing, places, request.remote) if places else []
    tables = []
    for place, content in zip(places, contents, strict=True):
        if isinstance(content, Failure):
            raise problem_at(listing, place, content.cause)
        tables.append((listing.names[place], content))
    return tables


def _passed_over(names: list[str], found: Sorted, rest: list[int], choices: Choices) -> list[PassedOver]:
    noted, others = [], [names[place] for place in rest if not _METADATA.search(names[place])]
    other_medium = VIDEOS if choices.medium == IMAGES else IMAGES
    for what, is_medium in (f"{other_medium.noun}s", True), ("other files", False):
        if alike := [name for name in others if other_medium.matches(name) == is_medium]:
            noted.append(PassedOver(what, len(alike), alike[0], False))
    for ending, pairs in found.members.items():
        is_unused = ending not in choices.members and ending not in found.rival_images
        if is_unused and choices.medium.matches(f".{ending}"):
            # Where a label or a caption ties them to the sample, they are surely members.
            is_guess = not choices.image and all(
                choices.medium.matches(f".{other}") for other in found.members
            )
            what = f'members that only the field "{ending}" gives'
            noted.append(PassedOver(what, len(pairs.files), names[pairs.files[0]], is_guess))
    return noted
