"""Which files make a sample. These rules are the same for a folder, an archive, a bucket and a stream.

Files whose paths agree up to the first dot of their names form a group, as in WebDataset. What follows that
dot is a file's ending. A group is one sample, its picture with its members, unless the dots are merely part
of the names, as in `cat.1.jpg` and `cat.2.jpg`. The rules see only endings, so they are worked out once for
each kind of group.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from headrace._loading.errors import ArgumentNeededError
from headrace._loading.paths.names import Medium

Endings = tuple[str, ...]

EVERY_PICTURE = "*"
"""As the image's ending, it makes each picture a sample of its own."""


@dataclass(frozen=True)
class Choices:
    """What the user has stated about members. All endings are in lower case."""

    medium: Medium
    members: frozenset[str] = frozenset()
    """Those that are asked for by name."""
    image: str | None = None
    label: str | None = None
    needs_images: bool = True
    """False if only members are read, so that a group without a picture can be a sample."""


class Record(NamedTuple):
    """One sample of a group. Its numbers are places in the group."""

    image: int
    stem: str
    """The part of the ending that belongs to the sample's key, with its dot: "1." for `cat.1.jpg`."""
    members: tuple[tuple[str, int], ...] = ()
    """The other files, each with its ending after the stem."""
    labels: tuple[int, ...] = ()
    """The members that state the label. Several must agree."""
    problem: str | None = None
    """Why it is a bad sample. `image` is then the file to name."""


def group_key(name: str) -> str:
    """The path up to the first dot of the file's name."""
    dot = name.find(".", name.rfind("/") + 1)
    return name if dot < 0 else name[:dot]


def which_image(rivals: Iterable[str], medium: Medium) -> ValueError:
    endings = sorted(rivals)
    return ArgumentNeededError(
        f"a sample's {medium.noun} could be its .{' or its .'.join(endings)} file; choose with "
        f'columns={{"{medium.field}": "{endings[0]}"}}, or make each a sample with "{EVERY_PICTURE}"'
    )


def which_label(rivals: Iterable[str]) -> str:
    endings = sorted(rivals)
    return f'the label could be {" or ".join(endings)}; choose with columns={{"label": "{endings[0]}"}}'


class Rules:
    """`learn` from the groups of a source, and then ask for each group's `records`."""

    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._picture_sets: Counter[frozenset[str]] = Counter()
        self._groups_with_pictures = 0
        self._has_unasked_pictures = False
        self._side_pictures: set[str] = set()
        """Endings such as "depth.png", which stand beside an image and so are never one."""
        self.rival_images: set[str] = set()
        """Endings of which the user must choose one. Until then a record has the first."""
        self.rival_labels: set[str] = set()
        self.records = lru_cache(maxsize=4096)(self._records)

    def learn(self, groups: Mapping[Endings, int]) -> None:
        """Takes each kind of group, with how often it comes."""
        sets = Counter[frozenset[str]]()
        for endings, count in groups.items():
            pictures = {ending.lower() for ending in endings if self._is_picture(ending)}
            self._groups_with_pictures += count * bool(pictures)
            self._has_unasked_pictures |= not all(map(self._is_asked_for, pictures))
            if len(pictures) > 1 and not any(map(_continues_name, pictures)):
                sets[frozenset(pictures)] += count
        self._picture_sets += sets
        if sets:
            for endings in groups:
                for record in self._records(endings) if len(endings) > 1 else ():
                    self._side_pictures.update(self._qualified_pictures(record))
            self._side_pictures -= self.rival_images
        self.records.cache_clear()

    def _records(self, endings: Endings) -> tuple[Record, ...]:
        lowered = [ending.lower() for ending in endings]
        if len(set(endings)) < len(endings):
            return self._copies(endings)
        images = [place for place, ending in enumerate(lowered) if self._may_be_image(ending)]
        if not images:
            return self._without_image(lowered)
        if len(endings) == 1:
            return (Record(0, _stem(lowered[0])),)
        others = sorted(set(range(len(endings))).difference(images))
        if self._choices.image == EVERY_PICTURE or not self._is_one_sample(lowered, images, others):
            return self._by_stem(lowered, images, others)
        return (self._record(lowered, "", images, others),)

    def _is_one_sample(self, endings: list[str], images: list[int], others: list[int]) -> bool:
        stems = {_stem(endings[place]) for place in images}
        if self._choices.image is not None:
            return len(images) == 1 and endings[images[0]] == self._choices.image
        times = self._picture_sets[frozenset(filter(self._is_picture, endings))]
        if times > max(self._groups_with_pictures / 2, 1):
            return True  # Most keys have these very pictures, as with `rgb.jpg` and `depth.png`.
        owners = {_owner(endings[place], stems) for place in others}
        if "" not in owners or owners == stems:
            return False  # No member is common to all, or each picture has members of its own.
        return "" in stems or not any(map(_continues_name, stems))

    def _by_stem(self, endings: list[str], images: list[int], others: list[int]) -> tuple[Record, ...]:
        """A sample for each picture, with the members that have its stem and those common to the group."""
        pictures, members = defaultdict(list), defaultdict(list)
        for place in images:
            pictures[_stem(endings[place])].append(place)
        for place in others:
            members[_owner(endings[place], pictures)].append(place)
        common = [] if "" in pictures else members[""]
        records = []
        for stem, places in pictures.items():
            is_joined = members[stem] and self._choices.image != EVERY_PICTURE
            for candidates in [places] if is_joined else [[place] for place in places]:
                records.append(self._record(endings, stem, candidates, common + members[stem]))
        return tuple(records)

    def _record(self, endings: list[str], stem: str, candidates: list[int], others: list[int]) -> Record:
        own = {endings[place].removeprefix(stem): place for place in others + candidates}
        image = _choose([endings[place].removeprefix(stem) for place in candidates], self.rival_images)
        place = own.pop(image)
        if stem_of_image := _stem(image):  # Beside `0.rgb.jpg`, "txt" finds `0.rgb.txt` too.
            own = {ending.removeprefix(stem_of_image): at for ending, at in own.items()} | own
        if self._choices.label is None:
            labels = [ending for ending in own if ending.rpartition(".")[2] == "cls"]
        else:
            labels = [ending for ending in own if ending == self._choices.label]
        label = (own[_choose(labels, self.rival_labels)],) if labels else ()
        return Record(place, stem, tuple(own.items()), label)

    def _without_image(self, endings: list[str]) -> tuple[Record, ...]:
        medium, places = self._choices.medium, list(range(len(endings)))
        pictures = [place for place in places if self._is_picture(endings[place])]
        is_wanted = not self._choices.needs_images and any(map(self._is_asked_for, endings))
        if is_wanted and (pictures or not self._groups_with_pictures):
            whole = self._record([*endings, ""], "", [len(endings)], places)
            return (whole._replace(image=(pictures or places)[0]),)
        for place, ending in enumerate(endings):
            if (suffix := ending.rpartition(".")[2]) in medium.undecodable:
                return (Record(place, "", problem=f".{suffix} files are not supported; convert them"),)
        if pictures:
            problem = f"other samples have such a file beside their {medium.noun}, and this one stands alone"
            return (Record(pictures[0], "", problem=problem),)
        return ()

    def _copies(self, endings: Endings) -> tuple[Record, ...]:
        """A name comes more than once where shards were joined, and then each copy has its own members."""
        places = defaultdict(list)
        for place, ending in enumerate(endings):
            places[ending].append(place)
        copies, records = list(places.values()), []
        for record in self._records(tuple(places)):
            count = len(copies[record.image])
            for number, image in enumerate(copies[record.image]):
                # A member that is there another number of times cannot be paired, and the last one holds.
                own = [each[number : number + 1] if len(each) == count else each for each in copies]
                members = tuple((ending, own[place][-1]) for ending, place in record.members)
                labels = tuple(copy for place in record.labels for copy in own[place])
                records.append(record._replace(image=image, members=members, labels=labels))
        return tuple(records)

    def _qualified_pictures(self, record: Record) -> list[str]:
        """Those of its members whose endings have a name, as "mask.png" has."""
        endings = (ending for ending, _ in record.members if self._is_picture(ending))
        return [ending for ending in endings if "." in ending and not _continues_name(ending)]

    def _may_be_image(self, ending: str) -> bool:
        if self._choices.image and self._choices.image != EVERY_PICTURE:
            return _ends_in(ending, self._choices.image)
        if not self._is_picture(ending):
            return False
        if self._is_asked_for(ending):
            # Where there are no other pictures, `fields=("image", "jpg")` means one file twice.
            return not self._has_unasked_pictures and ending not in self._side_pictures
        return self._choices.image == EVERY_PICTURE or ending not in self._side_pictures

    def _is_picture(self, ending: str) -> bool:
        return self._choices.medium.matches(f".{ending}")

    def _is_asked_for(self, ending: str) -> bool:
        return any(_ends_in(ending, member) for member in self._choices.members)


def _choose(endings: list[str], rivals: set[str]) -> str:
    """The only one, else the only plain one: "jpg" before "mask.png". Any other case is noted in `rivals`."""
    best = [ending for ending in endings if "." not in ending] or endings
    if len(best) > 1:
        rivals.update(best)
    return best[0]


def _continues_name(ending: str) -> bool:
    """Whether the dot before it is merely part of a name, as in `cat.1.jpg` and `St. Bernard.jpg`."""
    return ending[0].isdigit() or " " in ending


def _ends_in(ending: str, last: str) -> bool:
    return ending == last or ending.endswith(f".{last}")


def _stem(ending: str) -> str:
    return ending[: ending.rfind(".") + 1]


def _owner(ending: str, stems: Container[str]) -> str:
    """The longest of the stems that the ending starts with, else ""."""
    while (ending := _stem(ending.removesuffix("."))) and ending not in stems:
        pass
    return ending
