"""Saying what the two sides have in common, where the user may take it to differ."""

import filecmp
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from headrace._harness.ab.commands import git
from headrace._harness.ab.side import SideSpec, copies
from headrace._harness.ab.trees import Trees
from headrace._results.comparison.criteria import first_few
from headrace._results.errors import InputError

_RUNNING = Path(__file__).resolve().parents[2]
_COMPILED = ("c", "cc", "cpp", "cxx", "h", "hh", "hpp", "cu", "cuh", "pyx", "pxd", "rs", "f90", "go", "zig")


def check_built(package: Path, side: SideSpec) -> None:
    """Refuse a side whose Headrace is not compiled: it would compare nothing, and pass the gate."""
    if package != _RUNNING and not any(package.glob("_loading/_native*.so")):
        raise InputError(f"this side's Headrace is not compiled; install it with {side.own_environment}")


def shared_suite(
    suite: str, trees: Trees, packages: set[Path], pythons: set[str | None], runs_their_code: bool
) -> Iterator[str]:
    """Say whose Headrace ran the suite, and refuse if both sides would run the same code."""
    if len(packages) > 1:
        yield "Each side ran its own Headrace's suite and engines, under the running version's harness."
    elif not runs_their_code and len(pythons) == 1 and len({t.root for t in trees.sides.values()}) > 1:
        raise InputError(
            f"{suite}: both sides would run the same code, since neither has a Headrace of its own; "
            "name a FILE.py that calls your code, or give each side an interpreter"
        )
    else:
        yield "Both sides ran the same Headrace, with its suites and its engines."


def shared_file(place: str, trees: Trees) -> Iterator[str]:
    files = copies(place, trees).values()
    is_outside = not any(file.is_relative_to(root) for file in files for root in trees.roots)
    if is_outside or not any(map(os.path.isfile, files)):
        yield f"Neither side has {place}, so both ran the same file."


def unbuilt_changes(sides: Sequence[SideSpec], trees: Trees) -> Iterator[str]:
    """Say which compiled sources differ without having been built.

    A revision holds no build, so without a set-up command both sides use the one that is installed.
    """
    old, new = (trees.sides[side.name].root for side in sides)
    checked_out = [side for side in sides if trees.sides[side.name].root.is_relative_to(trees.scratch)]
    if all(side.setup for side in checked_out) or sides[0].python != sides[1].python:
        return
    patterns = [f"*.{suffix}" for suffix in _COMPILED]
    listed = (git("-C", root, "ls-files", "-z", "--", *patterns).output for root in (old, new))
    names = sorted({name for text in listed for name in text.split("\0") if name})
    _, differing, one_sided = filecmp.cmpfiles(old, new, names, shallow=False)
    if changed := differing + [name for name in one_sided if (old / name).exists() or (new / name).exists()]:
        yield (
            f"The sides differ in compiled code that nothing built: {first_few(changed, 5)}. "
            "Build it with --setup, or give --setup true if the benchmark does not need that."
        )


def shared_source(trees: Trees) -> Iterator[str]:
    old, new = trees.sides.values()
    if old.root == new.root or (old.content and old.content == new.content):
        yield "Both sides have the same files."
