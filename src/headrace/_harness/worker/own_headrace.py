"""Giving a worker of `headrace ab` its side's own Headrace, where the side has one.

The suites and the engines are then the side's. The harness stays the running one: it speaks the parent's
protocol, and both sides have to be timed in the same way.
"""

import importlib.util
import sys
from importlib.machinery import PathFinder
from pathlib import Path

HARNESS = "headrace._harness"


def adopt_headrace() -> bool:
    """Put the Headrace that the path leads to in place of ours, and say whether there is another."""
    ours, spec = sys.modules["headrace"], PathFinder.find_spec("headrace")
    if not (spec and spec.origin and spec.loader and spec.submodule_search_locations):
        return False  # A file or a plain folder of that name is not Headrace.
    if Path(spec.origin).resolve().parent == package_folder():
        return False
    theirs = importlib.util.module_from_spec(spec)
    # Their table of names would look for the decorator and its kin where their own harness has them.
    api = {name: getattr(ours, name) for name, home in ours._HOMES.items() if home.startswith("_harness.")}
    api["Note"] = ours.Note
    vars(theirs).update(api, _harness=sys.modules[HARNESS])
    sys.modules["headrace"] = theirs
    spec.loader.exec_module(theirs)
    return True


def package_folder() -> Path:
    """Where this worker's suites and engines come from."""
    return Path(sys.modules["headrace"].__path__[0]).resolve()
