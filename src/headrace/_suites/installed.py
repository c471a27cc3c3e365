"""Whether a contender's optional libraries are there, found without importing them."""

from collections.abc import Iterable
from importlib.util import find_spec

from headrace._suites.interpreter import lacks, own_python

_FOR_CHECKS = ("numpy", "PIL")


def missing(modules: Iterable[str], extra: str, contender: str | None = None) -> str | None:
    """What to install, if anything: in the interpreter of `contender` if it has one, else in this one."""
    if contender and own_python(contender):
        return lacks(contender, [*modules, *_FOR_CHECKS])
    absent = " and ".join(name for name in modules if not _installed(name))
    return f'needs {absent}: run `make {extra}` or `pip install ".[{extra}]"`' if absent else None


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # The parent of a dotted name is missing too.
        return False
