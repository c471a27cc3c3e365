"""Gives an interpreter that a benchmark of `headrace ab` starts the import hook of its side.

Python runs this file at its start, when the folder is on `PYTHONPATH`.
"""

import importlib.util
import os
import sys
from pathlib import Path

_FOLDER = Path(__file__).parent


def _install_hook() -> None:
    spec = importlib.util.spec_from_file_location("_headrace_own_tree", _FOLDER.with_name("own_tree.py"))
    if spec and spec.loader:
        own_tree = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(own_tree)
        if own_tree.VARIABLE in os.environ:
            own_tree.install_hook()


def _run_hidden_namesake() -> None:
    """The environment may have a `sitecustomize` of its own."""
    sys.path[:] = [entry for entry in sys.path if entry != str(_FOLDER)]
    this = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, this)


_run_hidden_namesake()
if sys.version_info >= (3, 11):  # noqa: UP036 (a benchmark may start any Python)
    _install_hook()
