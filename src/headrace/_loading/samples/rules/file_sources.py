"""One catalog from the listings of all a source's folders, archives and buckets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from headrace._loading.errors import ArgumentNeededError
from headrace._loading.samples.catalog import Catalog, PassedOver
from headrace._loading.samples.columns import Rows
from headrace._loading.samples.file_images import FileImages, Members
from headrace._loading.samples.files import Archive, FileList
from headrace._loading.samples.from_tables.sources import with_metadata
from headrace._loading.samples.labels import NO_CLASS, NO_LABEL, NO_STATED_LABEL, Labels
from headrace._loading.samples.listings.kinds import is_tar_or_zip
from headrace._loading.samples.listings.listing import Listing
from headrace._loading.samples.request import Request
from headrace._loading.samples.rules.classes import UnclearClassesError, are_strays, find_classes
from headrace._loading.samples.rules.grouping import Choices, which_label
from headrace._loading.samples.rules.portions import Portion, portion_of


def choices_of(request: Request) -> Choices:
    stated = {field: name.lower().removeprefix(".") for field, name in request.columns.items()}
    image, label = stated.pop(request.medium.field, None), stated.pop("label", None)
    members = frozenset(name.lower() for name in (*(request.others or ()), *stated.values()))
    return Choices(request.medium, members, image, label, request.needs_images)


def catalog_of_listings(listings: Iterable[Listing], place: str, request: Request) -> Catalog:
    portions, choices = list[Portion](), choices_of(request)
    for listing in listings:
        portion = portion_of(listing, choices, request)
        if not len(portion.files) and (choices.image or not portion.problems) and not listing.damage:
            raise _nothing_in(listing, choices, follows_samples=any(len(each.files) for each in portions))
        portions.append(portion)
    if not portions:
        raise request.medium.none_in(place)
    tables = [table for portion in portions for table in portion.metadata]
    strays: list[PassedOver] = []
    if request.label_by_archive:
        labels = _labels_by_archive(portions)
    elif any(portion.stated_labels is not None or portion.rival_labels for portion in portions):
        labels = _stated_labels(portions)
    elif choices.label and not tables:
        raise ValueError(f"no sample of {place} has a .{choices.label} member")
    else:
        portions, labels, strays = _labels_by_folder(portions, request, may_pass_over=not tables)
    catalog = Catalog(
        _images(portions),
        request.medium,
        place,
        labels,
        problems=[problem for portion in portions for problem in portion.problems],
        passed_over=_summed([*strays, *(each for portion in portions for each in portion.passed_over)]),
    )
    containers = [number for number, portion in enumerate(portions) for _ in portion.metadata]
    return with_metadata(catalog, tables, request, containers) if tables else catalog


def _nothing_in(listing: Listing, choices: Choices, follows_samples: bool) -> ValueError:
    if isinstance(listing.container, Archive) and (inner := next(filter(is_tar_or_zip, listing.names), None)):
        return ArgumentNeededError(
            f"{listing.place} holds archives, such as {inner}, and no {choices.medium.noun}s; unpack it once "
            'and name the folder. If each archive is a class, give hr.scan labels="archive"'
        )
    error = choices.medium.none_in(listing.place, choices.image)
    return ValueError(str(error)) if follows_samples else error  # Then the medium is not in doubt.


def _firsts(portions: Sequence[Portion]) -> list[int]:
    return list(np.cumsum([0, *(len(portion.files) for portion in portions[:-1])]).tolist())


def _images(portions: Sequence[Portion]) -> FileImages:
    beside = defaultdict(list)
    for portion, first in zip(portions, _firsts(portions), strict=True):
        for ending, members in portion.beside.items():
            beside[ending].append(replace(members, rows=members.rows + first))
    key_cuts = np.concatenate([portion.key_cuts for portion in portions])
    return FileImages(
        FileList.joined([portion.files for portion in portions]),
        {ending: Members.joined(members) for ending, members in beside.items()},
        key_cuts if key_cuts.any() else None,
        frozenset(ending for portion in portions for ending in portion.endings),
        frozenset(ending for portion in portions for ending in portion.rival_images),
        any(portion.has_unlisted_members for portion in portions),
    )


def _labels_by_archive(portions: Sequence[Portion]) -> Labels:
    if any(portion.tree.archive is None and len(portion.files) for portion in portions):
        raise ValueError('labels="archive" is for a tar or zip per class, and this source has other files')
    portions = [portion for portion in portions if portion.tree.archive is not None]
    codes = np.repeat(np.arange(len(portions)), [len(portion.files) for portion in portions])
    return Labels.of_classes(
        [portion.tree.archive or "" for portion in portions], codes, "the archives' names", ""
    )


def _stated_labels(portions: Sequence[Portion]) -> Labels:
    if rivals := {ending for portion in portions for ending in portion.rival_labels}:
        return Labels(question=which_label(rivals))
    values = np.concatenate(
        [np.full(len(p.files), NO_LABEL) if p.stated_labels is None else p.stated_labels for p in portions]
    )
    missing = {}
    if (values != NO_LABEL).any():
        missing = dict.fromkeys(np.flatnonzero(values == NO_LABEL).tolist(), NO_STATED_LABEL)
    for portion, first in zip(portions, _firsts(portions), strict=True):
        missing |= {first + row: cause for row, cause in portion.label_faults.items()}
    if not missing and (values == NO_LABEL).all():
        return Labels()  # As in the shards of a test set.
    return Labels(values, "the .cls members", missing=missing)


def _labels_by_folder(
    portions: list[Portion], request: Request, may_pass_over: bool
) -> tuple[list[Portion], Labels, list[PassedOver]]:
    """Also the portions without their strays, and a note of those."""
    try:
        found = find_classes([portion.tree for portion in portions], request.classes)
    except UnclearClassesError as error:
        return portions, Labels(question=str(error)), []
    names = sorted({name for classes in found for name in classes.names})
    if not names:
        return portions, Labels(), []
    code_of = {name: code for code, name in enumerate(names)}
    codes = [
        np.array([code_of.get(classes.of_folder.get(f, ""), -1) for f in portion.tree.pictures], np.intp)[
            portion.folder_of
        ]
        for portion, classes in zip(portions, found, strict=True)
    ]
    # Pictures that the user has chosen, or that make up a source of their own, are never strays.
    loose = {
        number: rows
        for number, (portion, classes) in enumerate(zip(portions, found, strict=True))
        if may_pass_over and classes.names and not portion.is_selection
        if len(rows := np.flatnonzero(codes[number] < 0))
    }
    strays, noun = [], request.medium.noun
    if loose:
        count, (number, rows) = sum(map(len, loose.values())), next(iter(loose.items()))
        example = "/".join(filter(None, portions[number].files.place(rows[0])))
        if not are_strays(count, sum(int((each >= 0).sum()) for each in codes)):
            question = (
                f"{count:,} {noun}s, such as {example}, lie beside folders that could be classes, such as "
                f'{names[0]}; pick either with a pattern, or leave out the field "label"'
            )
            return portions, Labels(question=question), []
        strays.append(PassedOver(f"{noun}s beside the class folders", count, example, True))
        for number in loose:
            kept = np.flatnonzero(codes[number] >= 0)
            portions[number], codes[number] = _reduced(portions[number], kept), codes[number][kept]
    return portions, Labels.of_classes(names, np.concatenate(codes), "the class folders", NO_CLASS), strays


def _reduced(portion: Portion, rows: Rows) -> Portion:
    beside = {ending: found for ending, members in portion.beside.items() if (found := members.take(rows))}
    return replace(portion, files=portion.files.take(rows), key_cuts=portion.key_cuts[rows], beside=beside)


def _summed(notes: list[PassedOver]) -> list[PassedOver]:
    by_kind: dict[str, PassedOver] = {}
    for note in notes:
        first = by_kind.get(note.what, note._replace(number=0))
        by_kind[note.what] = first._replace(number=first.number + note.number)
    return list(by_kind.values())
