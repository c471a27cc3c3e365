"""Whether a contender's optional libraries are there, found without importing them."""

import os
from collections.abc import Iterable
from importlib.util import find_spec

from headrace._suites.interpreter import lacks, own_python

_FOR_CHECKS = ("numpy", "PIL")
# What pip calls a module, where that is another name.
_DISTRIBUTIONS = {
    "nvidia.dali": "nvidia-dali-cuda120",
    "spdl.io": "spdl",
    "tensorflow": "tensorflow-cpu" if os.uname().machine == "x86_64" else "tensorflow",
}


def missing(modules: Iterable[str], extra: str, contender: str | None = None) -> str | None:
    """What to install, if anything: in the interpreter of `contender` if it has one, else in this one."""
    if contender and own_python(contender):
        return lacks(contender, [*modules, *_FOR_CHECKS])
    if not (absent := [name for name in modules if not _installed(name)]):
        return None
    command = " ".join(["pip install", *(_DISTRIBUTIONS.get(name, name) for name in absent)])
    return f"needs {' and '.join(absent)}: run `{command}`, or `make {extra}` in a checkout"


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # The parent of a dotted name is missing too.
        return False
