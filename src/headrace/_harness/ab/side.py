"""One side of a comparison: its set-up, its interpreter, its imports and its own TARGET."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from headrace._harness.ab.commands import Finished, execute
from headrace._harness.ab.programs import own_search_paths
from headrace._harness.ab.trees import Trees
from headrace._harness.process import WorkerOptions
from headrace._harness.target import Target
from headrace._harness.target_lookup import parse_target
from headrace._harness.worker import own_tree
from headrace._harness.worker_text import Printout
from headrace._results.errors import InputError
from headrace._results.redaction import Redactor


@dataclass(frozen=True)
class SideSpec:
    """The old or the new version of the code, as the command line gives it."""

    name: str
    """`old` or `new`."""
    source: str
    """A git revision or a folder."""
    python: str | None = None
    setup: str | None = None
    python_flag: str | None = None
    """The option that gave `python`, where one serves all sides."""

    @property
    def own_environment(self) -> str:
        """The options that give each side an environment of its own, for advice."""
        flags = [self.python_flag] if self.python_flag else ["--old-python", "--new-python"]
        pythons = " ".join(f"{flag} .env/bin/python" for flag in flags)
        return f"--setup 'python -m venv .env && .env/bin/pip install .' {pythons}"


def set_up(side: SideSpec, trees: Trees, options: WorkerOptions) -> None:
    """Run the side's set-up command, if it has one. What it prints is shown without secrets."""
    if not side.setup:
        return
    redact = Redactor(options.env, side.setup).text
    printout = Printout(redact, options.verbose)
    folder = trees.sides[side.name].folder
    done = execute(["/bin/sh", "-c", side.setup], folder, printout.add if options.verbose else None)
    printout.flush()
    if done.status:
        said = Finished(done.status, redact(done.output), redact(done.errors)).last_words
        detail = "" if options.verbose else f": {said}; --verbose shows all that it prints"
        raise InputError(f"the set-up command exited with status {done.status}{detail}")


@contextmanager
def guarding_shared_packages(side: SideSpec, sides: Sequence[SideSpec], trees: Trees) -> Iterator[None]:
    """Refuse a set-up that replaces what the other side is going to import."""
    other = sides[1] if side is sides[0] else sides[0]
    is_yet_to_be_set_up = other is sides[1] and other.setup
    if not side.setup or is_yet_to_be_set_up:
        yield
        return
    python = interpreter(other, trees) or Path(sys.executable)
    before = _installed(python)
    yield
    if replaced := sorted(before.items() - _installed(python).items()):
        raise InputError(
            f"the set-up command replaced {replaced[0][0]} in the {other.name} side's environment, so both "
            f"would run the same build; give each its own, with {side.own_environment}"
        )


def _installed(python: Path) -> dict[str, int]:
    """When each distribution in an interpreter's environment was installed."""
    records = python.parent.parent.glob("lib/python*/site-packages/*.dist-info")
    return {record.stem: record.stat().st_mtime_ns for record in records}


def own_target(text: str, side: SideSpec, trees: Trees, suites: Mapping[str, str]) -> Target:
    """The side's own copy of the file. One that neither side has serves both."""
    place, separator, name = text.partition("::")
    if not place.endswith(".py"):
        return parse_target(text, suites)
    files = copies(place, trees)
    if not any(map(os.path.isfile, files.values())):
        return parse_target(text, suites)
    if not os.path.isfile(files[side.name]):  # noqa: PTH113 (never raises)
        raise InputError(
            f"{place}: no such file on this side; to run one file on both, name a copy outside them"
        )
    return replace(parse_target(f"{files[side.name]}{separator}{name}", suites), label=text)


def copies(place: str, trees: Trees) -> dict[str, Path]:
    """Where each side would have a file."""
    own = {side: tree.folder / place for side, tree in trees.sides.items()}
    left = [
        tree
        for side, tree in trees.sides.items()
        if not Path(os.path.normpath(own[side])).is_relative_to(tree.root)
    ]
    # A path that leaves a side starts from the user's folder, unless two folders each have a file there.
    leads_nowhere = left and not all(map(os.path.isfile, own.values()))
    if Path(place).is_absolute() or leads_nowhere or any(t.root.is_relative_to(trees.scratch) for t in left):
        return {side: trees.counterpart(Path(place).resolve(), side) for side in trees.sides}
    return own


def own_options(side: SideSpec, trees: Trees, options: WorkerOptions) -> WorkerOptions:
    """Workers that start in the side's folder, with its interpreter, and find its code."""
    tree, python, env = trees.sides[side.name], interpreter(side, trees), dict(options.env)
    folders = list(map(str, import_folders(side, trees)))
    # What a set-up command installed in the side's environment has compiled parts that the source lacks.
    installed = bool(side.setup and python and python.is_relative_to(tree.root))
    env[own_tree.VARIABLE] = json.dumps(
        {
            "root": str(tree.root),
            "roots": list(map(str, trees.roots)),
            "first": [] if installed else folders,
            "last": folders if installed else [],
            "bytecode": str(trees.scratch / "bytecode"),
        }
    )
    env |= own_search_paths(env, side.name, trees)
    if python:
        env["PATH"] = os.pathsep.join([str(python.parent), env.get("PATH", os.defpath)])
    return replace(
        options, env=env, python=str(python) if python else None, folder=str(tree.folder), purpose="side"
    )


def import_folders(side: SideSpec, trees: Trees) -> list[Path]:
    """The folders of its tree from which a side imports, with no help from an install or `PYTHONPATH`."""
    tree = trees.sides[side.name]
    return [
        folder
        for base in dict.fromkeys([tree.folder, tree.root])
        for folder in (base / "src", base)
        if folder.is_dir() and not (folder.name == "src" and (folder / "__init__.py").exists())
    ]


def interpreter(side: SideSpec, trees: Trees) -> Path | None:
    """The side's own Python, if it names one. Following a link would leave its virtual environment."""
    if side.python is None:
        return None
    inside = [str(trees.sides[side.name].folder / side.python)] if os.sep in side.python else []
    for candidate in (*inside, side.python):
        if found := shutil.which(candidate):
            return Path(os.path.abspath(found))  # noqa: PTH100 (also removes "..")
    flag = side.python_flag or f"--{side.name}-python"
    raise InputError(f"{flag} {side.python}: no such program")
