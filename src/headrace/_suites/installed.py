"""Whether a contender's optional libraries are there, found without importing them."""

from collections.abc import Iterable
from importlib.util import find_spec


def missing(modules: Iterable[str], extra: str) -> str | None:
    """What to install, if anything."""
    absent = " and ".join(name for name in modules if not _installed(name))
    return f'needs {absent}: run `make {extra}` or `pip install ".[{extra}]"`' if absent else None


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # The parent of a dotted name is missing too.
        return False
