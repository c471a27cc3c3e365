"""Which folders are classes. These rules are the same for a folder, an archive and a bucket.

The classes are the folders at the first depth where the pictures part ways. So `tar cf train.tar train` has
the classes of `train`, and so has the folder above `train`. A class needs no pictures to keep its number.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

# Pictures beside the class folders are strays, such as a cover image, while they are this few.
_MOST_STRAYS, _MOST_STRAYS_SHARE = 10, 0.05
_SPLIT = re.compile(r"(?i)(train(ing)?|val(id|idation)?|test(ing)?|dev|eval)[0-9]*")


@dataclass(frozen=True)
class Tree:
    """The folders of one listing. Each is a relative path that ends in a slash, and the root is ""."""

    pictures: Mapping[str, int]
    """How many lie directly in each folder that has any."""
    occupied: Collection[str] = ()
    """The folders that hold other files."""
    known: Collection[str] = ()
    """Further folders, which may be empty."""
    archive: str | None = None
    """If it is an archive's, the archive's name without its extension."""


@dataclass(frozen=True)
class Classes:
    names: set[str] = field(default_factory=set)
    of_folder: Mapping[str, str] = field(default_factory=dict)
    """For each folder with pictures that lies within a class."""
    top: str = ""
    """The folder that holds the classes."""


class UnclearClassesError(ValueError):
    """The folders can be read in two ways."""


def find_classes(trees: Sequence[Tree], pinned: Collection[str] = ()) -> list[Classes]:
    """For each tree. Folders are each read by themselves, and archives as the parts of one folder."""
    shards = [tree for tree in trees if tree.archive is not None]
    of_shards = iter(_of_shards(shards, pinned) if shards else [])
    found = [_of_tree(tree, pinned) if tree.archive is None else next(of_shards) for tree in trees]
    used = sorted({name for classes in found for name in classes.of_folder.values()})
    if not pinned and len(used) > 1 and all(map(_SPLIT.fullmatch, used)):
        raise UnclearClassesError(
            f"the folders {' and '.join(used)} look like splits and not classes; name one as the source, "
            "or give hr.scan them as classes"
        )
    return found


def are_strays(loose: int, in_classes: int) -> bool:
    """Whether that many pictures beside the class folders can be taken for no samples."""
    return loose < in_classes and loose <= max(_MOST_STRAYS, in_classes * _MOST_STRAYS_SHARE)


def folder_of(name: str) -> str:
    return name[: name.rfind("/") + 1]


def _of_shards(shards: list[Tree], pinned: Collection[str]) -> list[Classes]:
    if len(shards) == 1:
        return [_of_tree(shards[0], pinned)]
    pictures = Counter[str]()
    for shard in shards:
        pictures.update(shard.pictures)
    occupied = {folder for shard in shards for folder in shard.occupied}
    together = _of_tree(Tree(pictures, occupied, {f for shard in shards for f in shard.known}), pinned)
    if set(together.of_folder.values()) <= set(pinned):
        return [together] * len(shards)
    # Archives may also have top folders of their own, as in `part0/cat` and `part1/cat`.
    apart = [_of_tree(shard, pinned) for shard in shards]
    uses = Counter(name for each in apart for name in set(each.of_folder.values()))
    tops = {each.top for each in apart}
    if len(tops) < len(shards) or together.top in tops or len(uses) < 2 or not all(e.names for e in apart):
        return [together] * len(shards)
    if max(uses.values()) > 1 or uses.keys() <= set(pinned):
        return apart
    raise UnclearClassesError(
        f"the classes could be the archives' top folders, such as {min(together.names)}, or the folders "
        f'within those, such as {min(uses)}; give hr.scan the classes, or labels="archive"'
    )


def _of_tree(tree: Tree, pinned: Collection[str]) -> Classes:
    if list(tree.pictures) == [f"{tree.archive}/"] and tree.archive not in pinned:
        return Classes()  # `tar cf photos.tar photos` of a folder that has no classes.
    top = ""
    while below := _only_way_down(tree, top, pinned):
        top = below
    of_folder = {folder: child for folder in tree.pictures if (child := _child(folder, top))}
    if not of_folder:
        return Classes()
    return Classes(_children([*tree.pictures, *tree.occupied, *tree.known], top), of_folder, top)


def _only_way_down(tree: Tree, top: str, pinned: Collection[str]) -> str | None:
    """The one folder in `top` that has pictures, if it holds the classes and is not itself one."""
    with_pictures = _children(tree.pictures, top)
    if len(with_pictures) != 1 or not with_pictures.isdisjoint(pinned):
        return None
    if _children(tree.known, top) - with_pictures - _children(tree.occupied, top):
        return None  # An empty folder beside it is an empty class.
    below = f"{top}{with_pictures.pop()}/"
    deeper = sum(count for folder, count in tree.pictures.items() if _child(folder, below))
    return below if deeper > sum(tree.pictures.values()) - deeper else None


def _child(folder: str, top: str) -> str:
    """The name of the folder in `top` that leads to `folder`, else ""."""
    return folder[len(top) :].partition("/")[0] if folder.startswith(top) else ""


def _children(folders: Iterable[str], top: str) -> set[str]:
    return {_child(folder, top) for folder in folders} - {""}
