"""The code that a run depends on: a benchmark's file, the modules beside it that it imports, and ours."""

import ast
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

import headrace
from headrace._harness.target import Target
from headrace._harness.worker.snapshot import read_header
from headrace._results.errors import InputError

MAX_BYTES = 16 << 20
_INSTALLED = ("site-packages", "dist-packages")


def gather(target: Target) -> dict[str, bytes]:
    """The target's file and the modules beside it that it imports, by their path in its folder.

    It reads `import` statements, and runs nothing.
    """
    if target.folder is None:
        return {}
    root = Path(target.folder)
    # There the neighbours are whole libraries, and a copy without their compiled parts would hide a host's.
    is_installed = root.name in _INSTALLED
    if target.snapshot:
        header = read_header(target.snapshot)
        modules = [name.split(".") for name in header.modules]
        modules += [module for cell in header.cells.values() for module in _imports(cell.encode(), ())]
        due = [name for module in modules for name in _files(root, module)]
    elif target.module.endswith(".py"):
        due = [target.module]
    else:
        due = [] if is_installed else list(_files(root, target.module.split(".")))
    found: dict[str, bytes] = {}
    room = MAX_BYTES
    while due:
        if (name := due.pop()) in found:
            continue
        try:
            if (room := room - (root / name).stat().st_size) < 0:
                raise InputError(
                    f"{target.label} and the modules that it imports from its folder exceed the "
                    f"{MAX_BYTES >> 20} MiB that travel to a cluster; install those on the hosts"
                )
            found[name] = (root / name).read_bytes()
        except OSError as error:
            raise InputError(f"{root / name}: cannot be read: {error.strerror}") from None
        if not is_installed:
            for module in _imports(found[name], PurePosixPath(name).parent.parts):
                due.extend(_files(root, module))
    return found


def are_in(folder: Path, sources: Mapping[str, bytes]) -> bool:
    """Whether `folder` has all these files, unchanged."""
    try:
        return all((folder / name).read_bytes() == content for name, content in sources.items())
    except OSError:
        return False


def unpack(folder: Path, sources: Mapping[str, bytes]) -> None:
    for name, content in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def code_digest() -> str:
    """A digest of Headrace's own Python source, since two commits can share a version number."""
    digest = 0
    for path in sorted(Path(headrace.__file__).parent.rglob("*.py")):
        digest = zlib.crc32(path.read_bytes(), digest)
    return f"{digest:08x}"


def _imports(source: bytes, package: tuple[str, ...]) -> Iterator[list[str]]:
    """The parts of every dotted name that may be a module."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # The worker that imports it will say where.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            parent = [*base, *(node.module.split(".") if node.module else ())]
            yield from ([*parent, alias.name] for alias in node.names)


def _files(root: Path, module: list[str]) -> Iterator[str]:
    """The files under `root` that importing a module runs, its packages' included."""
    if module[0] == "headrace":  # Hosts have their own, with the engines compiled.
        return
    for depth in range(1, len(module) + 1):
        stem = "/".join(module[:depth])
        yield from (name for name in (f"{stem}/__init__.py", f"{stem}.py") if (root / name).is_file())
