"""Making a worker of `headrace ab` import its own side's code, and no other copy of it.

Putting the side first on the path is not enough. An editable install names the user's tree in a `.pth` file
or in an import hook, which may come before the path, and which supplies any module that the side lacks.
Both sides would then time the same code, and nothing would look amiss.

`child_startup` loads this file alone, so its top imports only the standard library.
"""

import importlib.util
import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from itertools import takewhile
from pathlib import Path
from types import ModuleType

VARIABLE = "_HEADRACE_TREE"

# The modules of import hooks that come before the path, and lead to nobody's code.
_HARMLESS_HOOKS = ("_frozen_importlib", "_distutils_hack", "_virtualenv")


def confine_imports() -> None:
    """Act on what the parent put in `VARIABLE`, for this interpreter and for those that it starts."""
    from headrace._harness.worker.own_headrace import HARNESS, adopt_headrace

    settings = json.loads(os.environ[VARIABLE])
    ahead = takewhile(lambda hook: hook is not PathFinder, sys.meta_path)
    # Our hook slows a child's start, so it gets one only where inheriting the path is not enough.
    is_path_enough = all(hook.__module__ in _HARMLESS_HOOKS for hook in ahead)
    startup = [] if is_path_enough else [str(Path(__file__).with_name("child_startup"))]
    finder = install_hook()
    moved = {entry: finder.counterpart(entry) for entry in sys.path}
    inherited = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    first = [
        *settings["first"],
        *(finder.counterpart(entry) or entry for entry in inherited),
        *filter(None, moved.values()),
    ]
    rest = [entry for entry, counterpart in moved.items() if not counterpart]
    sys.path[:] = dict.fromkeys([*first, *rest, *settings["last"]])
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([*startup, *first]))
    # No __pycache__ appears in the user's tree, and neither side has bytecode that the other lacks.
    sys.pycache_prefix = os.environ["PYTHONPYCACHEPREFIX"] = settings["bytecode"]
    finder.harness = HARNESS if adopt_headrace() else None


def install_hook() -> "_OwnTree":
    settings = json.loads(os.environ[VARIABLE])
    finder = _OwnTree(settings["root"], settings["roots"], settings["first"])
    sys.meta_path.insert(0, finder)
    return finder


class _OwnTree:
    """An import hook that asks the others, and turns an answer in another copy into ours."""

    def __init__(self, root: str, roots: list[str], folders: list[str]) -> None:
        self.harness: str | None = None
        """Where the side has a Headrace of its own, the part that is the running version's."""
        self._folders = folders
        self._root = Path(root)
        self._roots = sorted(map(Path, roots), key=lambda root: -len(root.parts))  # One may hold another.
        self._library = Path(os.__file__).resolve().parent

    def counterpart(self, place: str) -> str | None:
        """The same place in this side's tree, if `place` is in another copy of the code, and else None."""
        owner = self._owner(place)
        if owner is None or owner == self._root:
            return None
        return str(self._root / Path(place).resolve().relative_to(owner))

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if package == "headrace":
            return self._part_of_headrace(name, path)
        if package not in sys.stdlib_module_names:
            # The second try is for a TARGET outside the sides, whose folder has gone first on the path.
            for places in [path] if path is not None else [sys.path, self._folders]:
                spec = PathFinder.find_spec(name, places, target)
                if spec and spec.origin and self._owner(spec.origin) == self._root:
                    return spec
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                return self._redirected(spec)
        return None

    def _part_of_headrace(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        if not self.harness:
            return None
        spec = PathFinder.find_spec(name, path)  # No hook may fill a gap from another copy.
        if spec is None and not name.startswith(self.harness):
            raise _missing(name)
        return spec

    def _redirected(self, spec: ModuleSpec) -> ModuleSpec | None:
        ours = self.counterpart(spec.origin) if spec.has_location and spec.origin else None
        if ours is None:
            return spec
        if Path(ours).is_file():
            return importlib.util.spec_from_file_location(spec.name, ours)
        raise _missing(spec.name)

    def _owner(self, place: str) -> Path | None:
        """The copy of the code that holds `place`. An environment inside a copy is no part of it."""
        path = Path(place).resolve()
        owner = next((root for root in self._roots if path.is_relative_to(root)), None)
        if owner is None or path.is_relative_to(self._library) or path.suffix == ".zip":
            return None
        return None if {"site-packages", "dist-packages"} & set(path.relative_to(owner).parts) else owner


def _missing(name: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(
        f"No module named {name!r} on this side; commit it, or build it with --setup", name=name
    )
