"""The samples of a tar that is seen once, from start to end. A sample's members must be neighbours."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from headrace._loading.errors import Content, Failure
from headrace._loading.fetch.members import no_member
from headrace._loading.fetch.readers import Part, Wanted
from headrace._loading.samples.fields import ENCODED
from headrace._loading.samples.listings.tar_files import TarFiles
from headrace._loading.samples.rules.classes import folder_of
from headrace._loading.samples.rules.grouping import (
    Choices,
    Endings,
    Record,
    Rules,
    group_key,
    which_image,
    which_label,
)
from headrace._loading.samples.rules.sorting import parse_label

# `cat.1.jpg`, `cat.2.jpg` and so on all form one group, and cannot all be held.
_MOST_IN_A_GROUP = 64
# The rules learn from the start of the shard, where a listing shows them all of it.
_GROUPS_TO_LEARN_FROM, _BYTES_TO_LEARN_FROM = 16, 16 << 20


class Arrival(NamedTuple):
    """A sample, or with no `name` the damage that ends a tar."""

    name: str | None
    part: Part
    label: int | Failure | None = None
    """None without a .cls member."""
    key: str = ""


class _Group(NamedTuple):
    key: str
    endings: Endings
    contents: list[Content]

    def name(self, place: int) -> str:
        return f"{self.key}.{self.endings[place]}"


class TarStream:
    """Its attributes grow as it is read."""

    def __init__(self, files: TarFiles, choices: Choices, wanted: Wanted, wants_labels: bool) -> None:
        self.files, self._choices, self._wanted, self._wants_labels = files, choices, wanted, wants_labels
        self.has_labels = False
        self.has_folders = False
        self.sample_bytes = 0
        """The mean size of its first samples."""
        self.occupied: set[str] = set()
        """The folders of files that belong to no sample."""
        self._rules = Rules(choices)
        self._is_webdataset = False

    def __iter__(self) -> Iterator[Arrival]:
        groups = self._groups()
        for group in chain(self._learn(groups), groups):
            records = self._records(group)
            for record in records:
                yield self._arrival(group, record)
            if not records:
                self.occupied.add(folder_of(group.key))
                if "cls" in group.endings and self.has_labels and not self.files.damage:
                    noun = self._choices.medium.noun
                    cause = f"no {noun} stands beside it in the tar; pack the tar with --sort=name"
                    yield self._bad(group.name(group.endings.index("cls")), cause)
        if self.files.damage:
            yield self._bad(None, self.files.damage)

    def _groups(self) -> Iterator[_Group]:
        key, endings, contents = "", list[str](), list[Content]()
        for name, content in self.files:
            own_key = group_key(name)
            ending = name[len(own_key) + 1 :]
            is_full = (
                len(endings) >= _MOST_IN_A_GROUP
                and ending.rpartition(".")[0] != endings[-1].rpartition(".")[0]
            )
            if endings and (own_key != key or is_full):
                yield _Group(key, tuple(endings), contents)
                endings, contents = [], []
            key = own_key
            endings.append(ending)
            contents.append(content)
        if endings:
            yield _Group(key, tuple(endings), contents)

    def _learn(self, groups: Iterator[_Group]) -> Iterator[_Group]:
        """Takes the first groups, and gives them back."""
        first, held = [], 0
        for group in groups:
            first.append(group)
            held += sum(map(len, group.contents))
            if len(first) >= _GROUPS_TO_LEARN_FROM or held > _BYTES_TO_LEARN_FROM:
                break
        self._rules.learn(Counter(group.endings for group in first))
        self.sample_bytes = held // max(sum(len(self._records(group)) for group in first), 1)
        while first:
            yield first.pop(0)

    def _records(self, group: _Group) -> tuple[Record, ...]:
        records = self._rules.records(group.endings)
        if self._rules.rival_images and (self._wanted.files or ENCODED in self._wanted.members):
            raise which_image(self._rules.rival_images, self._choices.medium)
        if self._rules.rival_labels and self._wants_labels:
            raise ValueError(which_label(self._rules.rival_labels))
        for record in records:
            self.has_labels |= bool(record.labels)
            self.has_folders |= "/" in group.key
            self._is_webdataset |= bool(record.members) or not self._choices.medium.matches(
                group.name(record.image)
            )
        return records

    def _arrival(self, group: _Group, record: Record) -> Arrival:
        name, contents = group.name(record.image), group.contents
        if record.problem:
            return self._bad(name, record.problem)
        file, found = contents[record.image], dict(record.members)
        members = []
        for ending in self._wanted.members:
            if ending in found:
                members.append(contents[found[ending]])
            else:
                is_itself = ending == ENCODED or name.lower().endswith(f".{ending}")
                members.append(file if is_itself else no_member(ending))
        label: int | Failure | None = None
        if record.labels:
            label, *others = {parse_label(contents[place]) for place in record.labels}
            label = Failure("it has .cls members that disagree") if others else label
        key = name[: len(group.key) + len(record.stem)] if self._is_webdataset else name
        return Arrival(
            name, Part(file if self._wanted.files or isinstance(file, Failure) else b"", members), label, key
        )

    def _bad(self, name: str | None, cause: str) -> Arrival:
        return Arrival(name, Part(Failure(cause), [b""] * len(self._wanted.members)))
