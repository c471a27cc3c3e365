"""From the members that were read for a batch to the values of its fields."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from headrace._loading.errors import Failure
from headrace._loading.fetch.locations import Location
from headrace._loading.fetch.readers import Contents, Part, Wanted
from headrace._loading.samples.fields import parser_of

_LARGE_BLOCK = 31 << 20  # glibc adapts to blocks of up to 32 MiB.

Read = tuple[list[Any], dict[int, str]]
"""Contents by slot, with empty bytes for each failure, and the failures' causes."""


def no_member(ending: str) -> Failure:
    return Failure(f"it has no .{ending} member")


def separated(contents: Sequence[Location | Failure]) -> Read:
    causes = {slot: each.cause for slot, each in enumerate(contents) if isinstance(each, Failure)}
    return [b"" if isinstance(each, Failure) else each for each in contents], causes


def contents_of(parts: Sequence[Part], wanted: Wanted) -> Contents:
    """Of samples that were read one by one."""
    files, causes = separated([part.file for part in parts])
    members = {
        name: separated([part.members[at] for part in parts]) for at, name in enumerate(wanted.members)
    }
    return parsed(files if wanted.files else [], members, causes)


def parsed(files: list[Location], members: Mapping[str, Read], causes: dict[int, str]) -> Contents:
    """Text and JSON are parsed in place. A slot keeps the first cause that is found for it."""
    total = 0
    for ending, (contents, failures) in members.items():
        causes = failures | causes
        total += sum(map(len, contents))
        if parse := parser_of(ending):
            for slot, content in enumerate(contents):
                try:
                    contents[slot] = None if slot in causes else parse(content)
                except (ValueError, RecursionError) as error:
                    causes[slot] = f"its .{ending} member cannot be read: {error}"
    return Contents(files, {ending: contents for ending, (contents, _) in members.items()}, causes, total)


@cache
def keep_freed_memory() -> None:
    """glibc returns each freed batch to the system, and fresh pages cost more than reading into them.

    Once a process has freed one large block, as most soon do, it keeps up to twice that size. The block's
    pages are never touched.
    """
    bytes(_LARGE_BLOCK)
