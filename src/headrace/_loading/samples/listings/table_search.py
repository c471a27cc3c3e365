"""The tables in a folder, or among a pattern's matches: text by its name, and Parquet by its content too."""

import os
from collections.abc import Callable, Sequence
from itertools import groupby

from headrace._loading.paths.names import is_delimited, is_parquet
from headrace._loading.paths.patterns import Match, Matches, file_order, match
from headrace._loading.paths.walking import walk
from headrace._loading.remote import Remote, RemoteFile
from headrace._loading.samples.listings.ahead import map_ahead
from headrace._loading.samples.listings.kinds import holds_parquet, may_be_parquet
from headrace._loading.samples.listings.managed_tables import refuse_managed
from headrace._loading.samples.listings.trees import BucketTree, SourceTree, tree_around
from headrace._loading.samples.listings.waiting import map_calls
from headrace._loading.samples.whole_files import WholeFile

_WHAT = "table (Parquet, .csv or .tsv)"
_REQUESTS_AT_ONCE = 8


def find_tables(names: Sequence[str], remote: Remote) -> list[WholeFile]:
    """A TableLoader's files. One that is named outright always counts, even within a Delta Lake table."""
    remote.admit(names)
    files: list[WholeFile] = []
    for name in names:
        tree, rest, is_pattern = tree_around(name, remote, is_delimited)
        matches = match(tree, rest) if is_pattern else Matches({rest: Match(tree.is_folder(rest), rest)})
        found = matched_tables(tree, matches, is_delimited)
        if matches.damage:
            raise OSError(f"{matches.damage[0].path}: {matches.damage[0].cause}")
        if not matches.by_name:
            raise FileNotFoundError(f"{tree.place(rest)}: no {_WHAT} or folder matches this pattern")
        if not found:
            raise ValueError(f"{tree.place(rest)} holds no {_WHAT}")
        files += found
    remote.look_at(file for file in files if isinstance(file, RemoteFile))
    return files


def matched_tables(tree: SourceTree, matches: Matches, by_name: Callable[[str], bool]) -> list[WholeFile]:
    """Among the matched files, and at any depth in the matched folders. It adds to the matches' damage."""
    names, named = list[str](), set[str]()
    for pattern, matched in groupby(matches.by_name.items(), lambda item: item[1].pattern):
        run = []
        for name, (is_folder, _) in matched:
            folders = name.split("/") if is_folder else name.split("/")[:-1]
            if any(_is_log(folder) and folder not in pattern for folder in folders):
                continue
            if is_folder:
                start = name and f"{name.rstrip('/')}/"
                found = walk(tree, start, enters=lambda folder: not _is_log(folder))
                matches.damage += found.damage
                run += sorted((start + file for file in found.files), key=_path_order)
                continue
            run.append(name)
            if name == pattern:
                named.add(name)
        if isinstance(tree, BucketTree):  # Saved states count on each of these orders.
            run.sort(key=file_order)
        elif pattern.endswith(("**", "**/*")):
            run.sort(key=_path_order)
        names += run

    def is_table(name: str) -> bool:
        if name in named or by_name(name) or is_parquet(name):
            return True
        is_file = isinstance(tree, BucketTree) or os.path.isfile(tree.place(name))  # noqa: PTH113
        return is_file and holds_parquet(tree.file(name))

    names = [name for name in dict.fromkeys(names) if name in named or by_name(name) or may_be_parquet(name)]
    kept = (
        map_ahead(is_table, names, _REQUESTS_AT_ONCE)
        if isinstance(tree, BucketTree)
        else map_calls(is_table, names)
    )
    names = [name for name, is_kept in zip(names, kept, strict=True) if is_kept]
    refuse_managed(tree, [name for name in names if name not in named and not by_name(name)])
    tree.expect_names(names)
    return [tree.file(name) for name in names]


def _path_order(name: str) -> list[str]:
    return name.split("/")


def _is_log(folder: str) -> bool:
    """Spark and Delta Lake keep files of their own in folders whose names start with an underscore.

    So does the folder of a partition whose column's name does.
    """
    return folder.startswith("_") and "=" not in folder
