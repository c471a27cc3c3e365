"""Noticing that both sides would import one installed copy of the code in which they differ.

`pip install .` copies a package into the environment. Unless its source is where a side imports from anyway,
nothing leads back from that copy to either tree.
"""

import filecmp
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from headrace._harness.ab.commands import execute, git
from headrace._harness.ab.side import SideSpec, copies, import_folders, interpreter
from headrace._harness.ab.trees import Trees
from headrace._results.comparison.criteria import first_few

_PRINT_SITE_FOLDERS = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"


def changes_behind_an_install(
    sides: Sequence[SideSpec], trees: Trees, target: str, environment: Mapping[str, str]
) -> Iterator[str]:
    """Say which changed modules both sides would import from one installed copy.

    `target` is as the user typed it, and `environment` is that of the trials.
    """
    pythons = {interpreter(side, trees) or Path(sys.executable) for side in sides}
    old, new = (trees.sides[side.name].root for side in sides)
    if len(pythons) > 1 or not (changed := _changed_modules(old, new)):
        return
    installs = list(map(Path, execute([pythons.pop(), "-Pc", _PRINT_SITE_FOLDERS]).output.splitlines()))
    ahead = _folders_ahead(sides[1], trees, target, environment)
    hidden: dict[Path, Path] = {}
    for file in changed:
        for folder in file.parents:
            module = file.relative_to(folder)
            if (
                not (new / folder / "__init__.py").exists()
                and any((place / module).is_file() for place in installs)
                and not any((place / module).is_file() for place in ahead)
            ):
                hidden[file] = folder
    if hidden:
        files = first_few(map(str, hidden), 5)
        yield (
            f"Both sides import one installed copy of {files}, in which they differ. "
            f"Put the folder {min(hidden.values())} on PYTHONPATH, or install it with `pip install -e`."
        )


def _changed_modules(old: Path, new: Path) -> list[Path]:
    """The Python files that both trees have, with other contents. Git is asked so as not to walk any data."""
    listed = git("-C", new, "ls-files", "-z", "--", "*.py").output if (new / ".git").exists() else ""
    names = listed.split("\0")[:-1] or [str(path.relative_to(new)) for path in new.rglob("*.py")]
    return [Path(name) for name in sorted(filecmp.cmpfiles(old, new, names, shallow=False)[1])]


def _folders_ahead(side: SideSpec, trees: Trees, target: str, environment: Mapping[str, str]) -> list[Path]:
    """The folders that a side's imports search before its environment."""
    folder = trees.sides[side.name].folder
    entries = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    return [
        *import_folders(side, trees),
        *(trees.counterpart((folder / entry).resolve(), side.name) for entry in entries),
        copies(target.partition("::")[0], trees)[side.name].parent,
    ]
